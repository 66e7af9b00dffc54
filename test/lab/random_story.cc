#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "lab/recorded_story.h"
#include "support/dice.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

const std::vector<std::string> kNameWords = {"ocelot", "ocelots", "oce",    "a",       "aa",
                                             "zebu",   "gpu",     "worker", "workers", "m",
                                             "best",   "storage", "soft",   "none"};
const std::vector<std::string> kValueWords = {"ocelot", "Ocelot", "OCELOT", "oce_lot", "oceLot",
                                              "oce",    "Zebu",   "zebu",   "a_",      "_a"};

// Objects are YAML in which each $word stands for what was last given for it.
class Storyteller {
 public:
  explicit Storyteller(uint64_t seed) : dice_(seed) {}

  Story tell() {
    for (const char* key : {"$rack", "$pool", "$fpga", "$taint"})
      words_[key] = word() + ".example.com/" + dice_.pick(kValueWords) + key[1];
    for (const char* key : {"$ns", "$queue", "$high", "$tier", "$class", "$csi", "$alias", "$set"})
      words_[key] = fresh_name();
    words_["$driver"] = dice_.pick<std::string>({"gpu.nvidia.com", word() + ".example.com"});
    add_settings();
    for (int i = 0, count = dice_.roll(4, 7); i < count; ++i) add_node(i < 3 ? 0 : arrival());
    for (int count = dice_.roll(8, 12); count > 0; --count) add_job();
    return std::move(story_);
  }

 private:
  struct PodText {
    std::string labels;  // These three end in a comma.
    std::string annotations;
    std::string spec;
    std::string owner;  // Its kind.
    std::string limits = "nvidia.com/gpu: $gpus";
  };

  std::string word() { return dice_.pick(kNameWords); }
  std::string value() { return dice_.pick(kValueWords); }
  std::string fresh_name() {
    return fmt::format("{}{}{}", word(), dice_.pick({"", "-", "-a"}), ++count_);
  }
  int arrival() { return dice_.chance(50) ? 0 : dice_.roll(1, 30); }
  void roll(const char* key, int least, int most) {
    words_[key] = std::to_string(dice_.roll(least, most));
  }
  std::string filled(const std::string& text) { return absl::StrReplaceAll(text, words_); }

  void add(const std::string& version, const std::string& kind, const std::string& metadata,
           const std::string& rest, bool is_deletion = false) {
    story_.push_back(
        story_line(minute_,
                   filled(fmt::format("{{apiVersion: {}, kind: {}, metadata: {{creationTimestamp: "
                                      "'2025-03-01T11:00:00Z', {}}}, {}}}",
                                      version, kind, metadata, rest)),
                   is_deletion));
  }
  void add_for_job(const std::string& version, const std::string& kind, const std::string& rest) {
    add(version, kind, "namespace: $ns, name: $job, uid: u-$job", rest);
  }

  void add_settings() {
    add("v1", "Namespace", "name: $ns, labels: {kubernetes.io/metadata.name: $ns}", "");
    add("scheduling.k8s.io/v1", "PriorityClass", "name: $high", "value: 50");
    add("scheduling.volcano.sh/v1beta1", "Queue", "name: $queue",
        "spec: {weight: 2, dequeueStrategy: " + dice_.pick<std::string>({"fifo", "traverse"}) +
            ", deserved: {nvidia.com/gpu: 8}, capability: {" +
            dice_.pick({"nvidia.com/gpu: 12", "nvidia.com/gpu@H100-PCIe: 4", "$fpga: 1"}) + "}}");
    add("scheduling.run.ai/v2", "Queue", "name: \"\u00e9quipe\"",
        "spec: {reclaimMinRuntime: 5m, resources: {gpu: {quota: 4, limit: 16, overQuotaWeight: 1}, "
        "cpu: {limit: -1}, memory: {limit: -1}}}");
    if (dice_.chance(50)) {
      add("scheduling.x-k8s.io/v1alpha1", "ElasticQuota", "namespace: $ns, name: q",
          "spec: {min: {nvidia.com/gpu: 8}}");
    }
    add("v1", "ResourceQuota", "namespace: $ns, name: $queue",
        "spec: {hard: {requests.$fpga: 1, requests.nvidia.com/mig-1g.10gb: 2}, scopeSelector: "
        "{matchExpressions: [{scopeName: PriorityClass, operator: In, values: [$high]}]}}");
    add("kai.scheduler/v1alpha1", "Topology", "name: $set",
        "spec: {levels: [{nodeLabel: $rack, alias: $alias}]}");
    for (const char* pattern : {"^(oce|w)", "^[a-mz].*\\d$"}) {
      add("topology.volcano.sh/v1alpha1", "HyperNode", "name: " + fresh_name(),
          "spec: {tier: 1, tierName: $tier, members: [{type: Node, selector: {regexMatch: "
          "{pattern: '" +
              std::string(pattern) + "'}}}]}");
    }
    add("topology.volcano.sh/v1alpha1", "HyperNode", "name: " + fresh_name(),
        "spec: {tier: 2, members: [{type: HyperNode, selector: {regexMatch: {pattern: '[eo]'}}}]}");
    add("storage.k8s.io/v1", "StorageClass", "name: $class",
        "provisioner: $csi, volumeBindingMode: WaitForFirstConsumer, allowedTopologies: "
        "[{matchLabelExpressions: [{key: $pool, values: [ocelot, Ocelot, zebu, _a]}]}]");
    add("resource.k8s.io/v1", "DeviceClass", "name: $class",
        "spec: {selectors: [{cel: {expression: \"device.driver == '$driver'\"}}]}");
  }

  void add_node(int minute) {
    minute_ = minute;
    words_["$node"] = nodes_.emplace_back(fresh_name());
    words_["$value"] = value();
    roll("$number", 8, 12);
    const nlohmann::json links = "ocelot@zebu:~> nvidia-smi topo -m\n" + cube_mesh_printout();
    add("v1", "Node",
        "name: $node, labels: {kubernetes.io/hostname: $node, $rack: " +
            dice_.pick<std::string>({"Oce", "oce", "oce_1"}) +
            ", $pool: $value, level: '$number', kubernetes.io/os: linux, "
            "topology.kubernetes.io/zone: " +
            dice_.pick({"a", "aa"}) + ", nvidia.com/gpu.clique: " + dice_.pick({"B", "a", "Ba"}) +
            ", nvidia.com/gpu.product: " + dice_.pick({"H100-PCIe", "H100-PCIe", "A100"}) +
            "}, annotations: {platoon.sched/gpu-topology: " + links.dump() +
            R"(, platoon.sched/gpus-in-use: '{"$ns\/on-$node": [3]}'})",
        "spec: {taints: [" +
            std::string(dice_.chance(20) ? "{key: $taint, value: $value, effect: NoSchedule}"
                                         : "") +
            "]}, status: {declaredFeatures: [" +
            dice_.pick({"Ocelot", "UserNamespacesHostNetworkSupport"}) +
            "], images: [{names: ['r.example/" + word() +
            ":latest'], sizeBytes: 900000000}], allocatable: {cpu: 64, memory: 512Gi, pods: 110, "
            "nvidia.com/gpu: 8, $fpga: 2, nvidia.com/mig-1g.10gb: 2, hugepages-2Mi: 1Gi}}");
    add("storage.k8s.io/v1", "CSINode", "name: $node",
        "spec: {drivers: [{name: $csi, allocatable: {count: 1}}]}");
    std::string devices;
    for (int i = 0; i < 3; ++i) {
      devices += fmt::format(
          "{{name: {}, capacity: {{memory: {{value: {}Gi}}}}, attributes: {{Model: {{string: {}}}, "
          "type: {{string: {}}}, numa: {{int: {}}}, Ports: {{strings: [{}, ocelot]}}, pcieBusID: "
          "{{string: '0:{}:0'}}}}}},",
          fresh_name(), dice_.pick({40, 80}), value(), dice_.pick({"gpu", "gpu", "mig"}), i / 2,
          value(), dice_.pick({"3b", "af", "1a"}));
    }
    add("resource.k8s.io/v1", "ResourceSlice", "name: $node",
        "spec: {driver: $driver, nodeName: $node, pool: {name: $node}, devices: [" + devices +
            "]}");
    if (minute > 0) return;
    add("v1", "Pod", "namespace: $ns, name: on-$node, uid: on-$node",
        "spec: {nodeName: $node, priority: 0, schedulerName: platoon, containers: [{name: c, "
        "resources: {requests: "
        "{nvidia.com/gpu: 1}}}]}, status: {phase: Running, startTime: '2025-03-01T11:10:00Z'}");
  }

  // It is bound some time after it comes, and then ends.
  void add_pod(const std::string& name, const PodText& pod) {
    const std::string metadata =
        "namespace: $ns, name: " + name + ", uid: u" + std::to_string(++count_) + ", labels: {" +
        pod.labels + shared_.labels + "}, annotations: {" + pod.annotations + shared_.annotations +
        "}, ownerReferences: [" +
        (pod.owner.empty()
             ? ""
             : "{controller: true, name: $job, uid: u-$job, kind: " + pod.owner + '}') +
        ']';
    const std::string spec = pod.spec + shared_.spec +
                             "containers: [{name: c, image: r.example/$image, ports: [$ports], "
                             "resources: {requests: {" +
                             pod.limits + "}, limits: {" + pod.limits + "}}}]}";
    const int arrives = minute_;
    add("v1", "Pod", metadata, "spec: {" + spec);
    minute_ = arrives + 5;
    add("v1", "Pod", metadata, "spec: {nodeName: " + nodes_[0] + ',' + spec);
    minute_ += minutes_run_;
    add("v1", "Pod", metadata, "", true);
    minute_ = arrives;
  }

  void add_pods(const PodText& pod) {
    for (int i = 0; i < size_; ++i) {
      words_["$index"] = std::to_string(i);
      add_pod("$job-$index", pod);
    }
  }

  void add_job() {
    minute_ = arrival();
    minutes_run_ = dice_.roll(5, 40);
    size_ = dice_.pick({2, 2, 4});
    words_["$job"] = fresh_name();
    words_["$size"] = std::to_string(size_);
    words_["$gpus"] = dice_.pick({"1", "2", "4", "8"});
    words_["$value"] = value();
    words_["$role"] = word();
    words_["$image"] = word();
    words_["$ports"] =
        dice_.pick({"", "", "", "{hostPort: 80, hostIP: 0.0.0.0}",
                    "{hostPort: 80, hostIP: 10.0.0.1}", "{hostPort: 80, hostIP: 10.0.0.2}"});
    shared_.labels =
        dice_.pick({"", "platoon.sched/queue: $queue,", "kai.scheduler/queue: \"e\u0301quipe\",",
                    "kai.scheduler/preemptibility: non-preemptible,"});
    shared_.annotations = dice_.pick(
        {"", "", "", "platoon.sched/expected-runtime: 1h5m,", "volcano.sh/preemptable: 'TRUE',",
         "volcano.sh/cooldown-time: 10m,", "platoon.sched/required-link: nvlink,",
         "platoon.sched/do-not-preempt: 'true',", "Platon.sched/rolback: 'true',",
         R"(scheduling.koordinator.sh/gpu-partition-spec: '{"allocatePolicy": "Restricted"}',)"});
    shared_.spec =
        dice_.pick({"priority: 0,", "priority: 0,", "priority: 50,", "priorityClassName: $high,"});
    shared_.spec += dice_.pick(
        {"schedulerName: platoon,", "schedulerName: default-scheduler,", "schedulerName: ocelot,"});
    shared_.spec += dice_.pick({"", "", "nodeSelector: {nvidia.com/gpu.product: H100-PCIe},",
                                "tolerations: [{key: $taint, operator: Exists}],",
                                "hostNetwork: true, hostUsers: false,", "os: {name: linux},",
                                "tolerations: [{key: $taint, value: $value}],"});
    (this->*dice_.pick({&Storyteller::add_marked_gang, &Storyteller::add_group,
                        &Storyteller::add_group, &Storyteller::add_operators_job,
                        &Storyteller::add_operators_job, &Storyteller::add_lone_pods,
                        &Storyteller::add_volume_users, &Storyteller::add_device_users}))();
  }

  void add_marked_gang() {
    switch (dice_.roll(0, 2)) {
      case 0:
        return add_pods(
            {"platoon.sched/group: $job,",
             "platoon.sched/min-members: '$size', platoon.sched/required-topology: $rack,"});
      case 1:
        return add_pods(
            {"kueue.x-k8s.io/pod-group-name: $job, kueue.x-k8s.io/pod-group-pod-index: '$index',",
             "kueue.x-k8s.io/pod-group-total-count: '$size', "
             "kueue.x-k8s.io/podset-slice-required-topology-constraints: "
             R"('[{"topology": "$rack", "size": 2}]',)"});
      default:
        for (const std::string name : {"$job", "Тайна$job"}) {
          add_pod(
              fresh_name(),
              {"",
               "gang.scheduling.koordinator.sh/name: " + name +
                   R"(, gang.scheduling.koordinator.sh/groups: '["$ns/$job", "$ns/\u0422айна$job"]',)"});
        }
    }
  }

  void add_group() {
    switch (dice_.roll(0, 4)) {
      case 0:
        add_for_job("scheduling.x-k8s.io/v1alpha1", "PodGroup", "spec: {minMember: $size}");
        return add_pods({"scheduling.x-k8s.io/pod-group: $job,"});
      case 1:
        add_for_job("scheduling.volcano.sh/v1beta1", "PodGroup",
                    "spec: {minMember: $size, queue: $queue, minTaskMember: {$role: 2}, "
                    "networkTopology: {" +
                        dice_.pick<std::string>({"highestTierName: $tier", "highestTierAllowed: 2",
                                                 "mode: soft, highestTierAllowed: 1"}) +
                        "}}");
        return add_pods({"volcano.sh/task-spec: $role,", "scheduling.k8s.io/group-name: $job,"});
      case 2:
        add_for_job(
            "scheduling.run.ai/v2alpha2", "PodGroup",
            "spec: {minMember: $size, preemptibility: non-preemptible, preemptionDelay: 3m, "
            "subGroups: [{name: $role, minMember: 2, topologyConstraint: {topology: $set, "
            "requiredTopologyLevel: $alias}}]}");
        return add_pods({"kai.scheduler/subgroup-name: $role,", "pod-group-name: $job,"});
      case 3:
        add_for_job("scheduling.k8s.io/v1alpha3", "CompositePodGroup",
                    "spec: {schedulingPolicy: {gang: {minGroupCount: 1}}, schedulingConstraints: "
                    "{topology: [{key: $rack}]}}");
        add_for_job("scheduling.k8s.io/v1beta1", "PodGroup",
                    "spec: {parentCompositePodGroupName: $job, disruptionMode: {all: {}}, "
                    "schedulingPolicy: {gang: {minCount: 2}}}");
        return add_pods({.spec = "schedulingGroup: {podGroupName: $job},"});
      default:
        add_for_job("scheduler.grove.io/v1alpha1", "PodGang",
                    "spec: {podgroups: [{name: $role, minReplicas: $size, topologyConstraint: "
                    "{packConstraint: {required: $rack}}}]}");
        return add_pods({"grove.io/podgang: $job, grove.io/podclique: $role,"});
    }
  }

  void add_operators_job() {
    words_["$template"] = filled(
        "template: {spec: {containers: [{name: c, resources: {limits: {nvidia.com/gpu: "
        "$gpus}}}]}}");
    switch (dice_.roll(0, 4)) {
      case 0:
        add_for_job("kubeflow.org/v1", "TFJob",
                    "spec: {tfReplicaSpecs: {Chief: {$template}, PS: {$template}, Evaluator: "
                    "{$template}}}");
        for (const std::string role : {"chief", "ps", "evaluator"}) {
          add_pod(
              "$job-" + role + "-0",
              {.labels =
                   "training.kubeflow.org/job-name: $job, training.kubeflow.org/replica-type: " +
                   role + ',',
               .owner = "TFJob"});
          minute_ += dice_.roll(0, 2);
        }
        return;
      case 1:
        add_for_job("jobset.x-k8s.io/v1alpha2", "JobSet",
                    "spec: {replicatedJobs: [{name: $role, template: {spec: {parallelism: $size, "
                    "$template}}}]}");
        add("batch/v1", "Job",
            "namespace: $ns, name: $job, uid: u-$job, ownerReferences: [{kind: JobSet, name: $job, "
            "uid: u-$job, controller: true}]",
            "spec: {parallelism: $size}");
        return add_pods(
            {"jobset.sigs.k8s.io/jobset-name: $job, jobset.sigs.k8s.io/replicatedjob-name: $role,",
             "batch.kubernetes.io/job-completion-index: '$index',", "", "Job"});
      case 2:
        add_for_job("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet",
                    "spec: {leaderWorkerTemplate: {size: $size, workerTemplate: {}}}");
        return add_pods(
            {"leaderworkerset.sigs.k8s.io/name: $job, leaderworkerset.sigs.k8s.io/group-index: "
             "'0', "
             "leaderworkerset.sigs.k8s.io/worker-index: '$index',",
             "leaderworkerset.sigs.k8s.io/size: '$size',"});
      case 3:
        add_for_job("ray.io/v1", "RayCluster",
                    "spec: {headGroupSpec: {$template}, workerGroupSpecs: [{groupName: $role, "
                    "replicas: $size, $template}]}");
        add_pod("$job-head", {.labels = "ray.io/node-type: head,", .owner = "RayCluster"});
        return add_pods(
            {.labels = "ray.io/node-type: worker, ray.io/group: $role,", .owner = "RayCluster"});
      default:
        add_for_job("batch.volcano.sh/v1alpha1", "Job",
                    "spec: {tasks: [{name: $role, replicas: $size, $template}]}");
        return add_pods(
            {.labels = "volcano.sh/job-name: $job, volcano.sh/task-spec: $role,", .owner = "Job"});
    }
  }

  void add_lone_pods() {
    add_pods(
        {.labels = "$pool: $job,",
         .spec = dice_.pick(
             {"affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
              "[{topologyKey: $rack, labelSelector: {matchLabels: {$pool: $job}}, "
              "namespaceSelector: "
              "{matchLabels: {kubernetes.io/metadata.name: $ns}}}]}},",
              "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
              "{nodeSelectorTerms: "
              "[{matchExpressions: [{key: level, operator: Gt, values: ['9']}, {key: $pool, "
              "operator: NotIn, "
              "values: [$value]}]}]}}},",
              "topologySpreadConstraints: [{maxSkew: 1, topologyKey: $rack, whenUnsatisfiable: "
              "DoNotSchedule, labelSelector: {}, matchLabelKeys: [$pool]}],"}),
         .limits =
             dice_.pick({"$fpga: 1", "nvidia.com/mig-1g.10gb: 1", "cpu: 1, hugepages-2Mi: 600Mi",
                         "deviceclass.resource.kubernetes.io/$class: 1"})});
  }

  void add_volume_users() {
    const std::string need = "accessModes: [ReadWriteMany], storageClassName: $class, ";
    if (dice_.chance(50)) {
      add("v1", "PersistentVolumeClaim",
          "namespace: $ns, name: $job-$role, uid: c-$job, ownerReferences: [{kind: Pod, name: "
          "$job, "
          "controller: true, uid: u" +
              std::to_string(count_ + 1) + "}]",
          "spec: {" + need + "resources: {requests: {storage: 1Gi}}}");
      return add_pod("$job", {.spec = "volumes: [{name: $role, ephemeral: {}}],"});
    }
    add("v1", "PersistentVolume", "name: $job, labels: {topology.kubernetes.io/zone: aa__b}",
        "spec: {" + need +
            "capacity: {storage: 1Gi}, claimRef: {namespace: $ns, name: $job}, "
            "csi: {driver: $csi, volumeHandle: '数据/$value'}}, status: {phase: Bound}");
    add("v1", "PersistentVolumeClaim",
        "namespace: $ns, name: $job, annotations: {pv.kubernetes.io/bind-completed: 'yes'}",
        "spec: {" + need + "volumeName: $job}");
    add_pods({.spec = "volumes: [{name: v, persistentVolumeClaim: {claimName: $job}}],"});
  }

  void add_device_users() {
    words_["$model"] = filled("device.attributes['$driver'].Model");
    const std::string selector = dice_.pick(
        {"$model == '$value'", "$model.lowerAscii().matches('^.*celo.*$')", "$model.size() > 4",
         "$model.startsWith('Z') || $model < 'a'", "$model.contains('_') // ocelot",
         "$model.nothing",
         "$model ==", "device.capacity['$driver'].memory.compareTo(quantity('50Gi')) > 0"});
    const std::string derived = dice_.pick(
        {"$model.lowerAscii()", "$model.split('_')", "$model.size()", "[]", "$model.nothing"});
    const std::string rule =
        dice_.pick({"matchAttribute: $driver/numa", "matchAttribute: $driver/Ports",
                    "distinctAttribute: $driver/Model", "matchAttribute: $pool"});
    add_for_job(
        "resource.k8s.io/v1", "ResourceClaim",
        "spec: {devices: {constraints: [{" + rule +
            "}], requests: [{name: $role, exactly: {deviceClassName: $class, count: " +
            std::to_string(dice_.roll(1, 2)) + ", selectors: [{cel: {expression: \"" + selector +
            "\"}}], derivedAttributes: [" +
            (rule.ends_with("$pool") ? "{name: $pool, expression: \"" + derived + "\"}" : "") +
            "]}}]}}");
    add_pod("$job",
            {.spec = "resourceClaims: [{name: c, resourceClaimName: $job}],", .limits = "cpu: 1"});
  }

  Dice dice_;
  Story story_;
  std::map<std::string, std::string> words_;
  std::vector<std::string> nodes_;
  int count_ = 0;
  int minute_ = 0;

  // Of the job being told.
  PodText shared_;
  int size_ = 0;
  int minutes_run_ = 0;
};

}  // namespace

Story random_story(uint64_t seed) { return Storyteller(seed).tell(); }

}  // namespace platoon::test
