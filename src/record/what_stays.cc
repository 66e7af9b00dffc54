#include "record/what_stays.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <array>
#include <map>
#include <string>
#include <vector>

#include "plugins/health/known_signals.h"
#include "record/collections.h"

namespace platoon {
namespace {

// The scheduler finds these within names, or joins them to names. Each one tells a little of the
// hidden words that sort beside it, so what can be a phrase or a setting below is not here.
constexpr std::string_view kWords =
    "amdgpu chief count cpu decode default driver ephemeral false fraction gpu head hugepages "
    "kserve launcher leader limits llminferenceservice master memory mn pods prefill rbd requests "
    "root storage true type worker workload";

constexpr const char* kEnumerations =
    // Selectors, taints and spread.
    "In NotIn Exists DoesNotExist Gt Lt Equal NoSchedule PreferNoSchedule NoExecute None "
    "DoNotSchedule ScheduleAnyway Honor Ignore Count FailJob FailIndex "
    // Pods.
    "Pending Running Succeeded Failed Unknown True False Ready PodScheduled Unschedulable "
    "SchedulingGated PodResizePending PodResizeInProgress Infeasible Deferred DisruptionTarget "
    "Always Never OnFailure PreemptLowerPriority TCP UDP SCTP "
    // Why a kubelet ends a pod.
    "Evicted UnexpectedAdmissionError TopologyAffinityError NodeAffinity NodePorts "
    "SMTAlignmentError NodeShutdown InvalidNodeInfo UnknownReason "
    // Health and NUMA nodes.
    "Healthy Unhealthy topologyManagerPolicy topologyManagerScope FailureTarget SuccessCriteriaMet "
    "Restarting "
    // What a pod needs of a kubelet.
    "RestartAllContainers RestartAllContainersOnContainerExits Strict SupplementalGroupsPolicy "
    "UserNamespacesHostNetworkSupport VolumeBindMountOptions DRAOptionalNodeOperations "
    // Volumes and devices.
    "ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod Filesystem Block Available Bound "
    "Released Lost Immediate WaitForFirstConsumer All ExactCount pcieBusID "
    // Quotas, limits and budgets.
    "Container BestEffort NotBestEffort Terminating NotTerminating CrossNamespacePodAffinity "
    "AlwaysAllow IfHealthyBudget "
    // Workloads, beside the kinds that are recorded.
    "DaemonSet ReplicaSet ReplicationController RayService RayCronJob Parallel OrderedReady "
    "Indexed NonIndexed Count FailJob FailIndex Complete InOrder AnyOrder LeaderCreated "
    "LeaderReady LeaderWorker LeaderExcluded AtStartup WaitForWorkersReady External "
    // Other schedulers.
    "Open Closing Closed Inqueue Completed Scheduling Scheduled Finished MustGather "
    "podCountMultiple numaTopologyPolicy requiredCPUBindPolicy requiredScope Restricted "
    "ringBusBandwidth";

// Keys, resources and drivers: a start, which stays by itself, and the ends that stay after it.
struct Family {
  const char* start;
  const char* ends = "";
};

constexpr auto kFamilies = std::to_array<Family>({
    {"platoon.sched/",
     "group queue user min-members auto-group mixed-models required-link required-topology "
     "preferred-topology slice-size slice-required-topology slice-preferred-topology "
     "expected-runtime accepts-eviction do-not-preempt rollback started-with gpu-topology "
     "gpu-pcie-topology gpus-in-use gpus-unhealthy gpu-millis selector- "
     "capacity spares unhealthy gpu-numa-policy maintenance-start maintenance-end "
     "movable last-checkpoint eviction-notice evict-at managed-by place-in-line starts-by "
     "waits-in"},

    {"kubernetes.io/",
     "hostname os arch metadata.name config.mirror no-provisioner aws-ebs azure-disk cinder gce-pd "
     "portworx-volume vsphere-volume"},
    {"autoscaling.x-k8s.io/", "consume-provisioning-request"},
    {"cluster-autoscaler.kubernetes.io/", "consume-provisioning-request"},
    {"alpha.kubernetes.io/", "nvidia-gpu"},
    {"app.kubernetes.io/", "name component"},
    {"apps.kubernetes.io/", "pod-index"},
    {"batch.kubernetes.io/", "job-completion-index job-name controller-uid"},
    {"deviceclass.resource.kubernetes.io/"},
    {"failure-domain.beta.kubernetes.io/", "zone region"},
    {"node.kubernetes.io/", "instance-type unschedulable not-ready unreachable"},
    {"pv.kubernetes.io/", "bind-completed"},
    {"resource.kubernetes.io/", "pcieRoot pciBusID pod-claim-name delete-protection"},
    {"storageclass.kubernetes.io/", "is-default-class"},
    {"topology.kubernetes.io/", "zone region"},
    {"volume.beta.kubernetes.io/", "storage-class"},
    {"volume.kubernetes.io/", "selected-node"},
    {"scheduling.k8s.io", "/group-name"},
    {"storageclass.storage.k8s.io/"},
    {"metadata.name"},
    {"pod-template-hash"},
    {"controller-revision-hash"},
    {"attachable-volumes-"},

    {"jobset.sigs.k8s.io/",
     "jobset-name jobset-uid replicatedjob-name job-index job-global-index job-key "
     "restart-attempt"},
    {"alpha.jobset.sigs.k8s.io/", "exclusive-topology node-selector"},
    {"leaderworkerset.sigs.k8s.io/",
     "name size group-index group-key worker-index template-revision-hash exclusive-topology "
     "subgroup-key subgroup-size subgroup-policy-type"},
    {"disaggregatedset.x-k8s.io/", "name slice revision role"},
    {"training.kubeflow.org/", "job-name job-role replica-type replica-index"},
    {"ray.io/",
     "group node-type priority-class-name replica-host-index worker-group-replica-index "
     "worker-group-replica-name"},
    {"sparkoperator.k8s.io/", "app-name"},
    {"spark-app-selector"},
    {"spark-exec-id"},
    {"spark-role"},
    {"grove.io/", "podgang podclique"},

    {"scheduling.x-k8s.io/", "pod-group"},
    {"pod-group.scheduling.sigs.k8s.io", "/name /min-available"},
    {"preemption-toleration.scheduling.x-k8s.io/",
     "toleration-seconds minimum-preemptable-priority"},
    {"kueue.x-k8s.io/",
     "workload pod-group-name pod-group-total-count pod-group-fast-admission pod-group-pod-index "
     "pod-group-pod-index-label podset podset-group-name podset-required-topology "
     "podset-preferred-topology podset-slice-size podset-slice-required-topology "
     "podset-slice-required-topology-constraints"},
    {"volcano.sh/",
     "vgpu-number gpu-number gpu-memory job-name task-spec task-index queue-name preemptable "
     "cooldown-time numa-topology-policy "
     "network-topology-mode network-topology-highest-tier nodegroup-name hierarchy "
     "hierarchy-weights"},
    {"scheduling.volcano.sh/", "queue-name group-min-member"},
    {"topology.volcano.sh/tier-"},
    {"kai.scheduler/",
     "queue node-pool preemptibility preemption-delay staleness-grace-period batch-min-member "
     "subgroup-name topology topology-required-placement topology-preferred-placement "
     "segment-size segment-topology-required-placement segment-topology-preferred-placement"},
    {"pod-group-name"},
    {"gang.scheduling.koordinator.sh/",
     "name min-available groups match-policy network-topology-spec network-topology-index"},
    {"quota.scheduling.koordinator.sh/", "name preemptible"},
    {"scheduling.koordinator.sh/",
     "preemption-policy disable-preemptible reservation-affinity numa-topology-spec resource-spec "
     "device-allocate-hint device-joint-allocate gpu-partition-spec"},
    {"yunikorn.apache.org/", "task-groups allow-preemption"},

    {"nvidia.com/", "gpu.shared gpu.product gpu.clique gpu.sharing-strategy"},
    {"gpu.nvidia.com"},
    {"mig.nvidia.com"},
    {"compute-domain.nvidia.com"},
    {"compute-domain-daemon.nvidia.com"},
    {"compute-domain-default-channel.nvidia.com"},
    {"amd.com/", "gpu.product-name"},
    {"gpu.amd.com"},
    {"gpu.intel.com", "/i915 /xe"},
    {"habana.ai/gaudi"},
    {"google.com/tpu"},
    {"aws.amazon.com/neuron"},

    {"network.topology.nvidia.com/", "core spine leaf accelerator"},
    {"fabric.topograph.run/tier-"},
    {"accelerator.topograph.run/", "domain sub-domain"},
    {"topology.k8s.aws/network-node-layer-"},
    {"cloud.google.com/",
     "gke-accelerator gce-topology-block gce-topology-subblock gce-topology-host gke-spot "
     "gke-preemptible gke-provisioning gke-max-run-duration-seconds scheduled-maintenance-time"},
    {"karpenter.sh/capacity-type"},
    {"eks.amazonaws.com/capacityType"},
    {"kubernetes.azure.com/", "scalesetpriority priority"},
    {"topology.gke.io/", "cluster rack host"},
    {"oci.oraclecloud.com/",
     "rdma.hpc_island_id rdma.network_block_id rdma.local_block_id host.gpu_memory_fabric_id"},
    {"no-imds-data"},
    {"ebs.csi.aws.com"},
    {"disk.csi.azure.com"},
    {"cinder.csi.openstack.org"},
    {"pd.csi.storage.gke.io"},
    {"pxd.portworx.com"},
    {"csi.vsphere.vmware.com"},
});

constexpr const char* kDuration = R"([-+]?([0-9.]+([nuµμm]?s|m|h|d))+)";
constexpr const char* kTimestamp = R"(\d{4}-\d\d-\d\d[Tt ][\d:.]+([Zz]|[-+][\d:]+))";
constexpr const char* kSizedResource =
    R"(((requests|limits)\.)?(nvidia\.com/mig-\dg\.\d+gb([.+-](me|all|gfx|shared))*|hugepages-\d+[KMG]i))";
// What Answers puts in an expression's place.
constexpr const char* kLookup = R"(device\.attributes\['platoon\.sched'\]\[\?'selector-\d+'\])"
                                R"(\.orValue\((false|\[\]\)\.map\(x, x)\))";
constexpr const char* kGpuModel = R"([-\w.]{1,63})";
constexpr const char* kPreemptibility = "(non-)?preemptible";

using Settings = std::map<std::string_view, RE2>;

Settings compiled(std::initializer_list<std::pair<std::string_view, const char*>> patterns) {
  Settings settings;
  for (const auto& [place, pattern] : patterns) settings.try_emplace(place, pattern);
  return settings;
}

bool is_setting(const Settings& settings, std::string_view place, std::string_view text) {
  const auto found = settings.find(place);
  return found != settings.end() && RE2::FullMatch(text, found->second);
}

std::vector<std::string> items_of(const char* list) {
  return absl::StrSplit(list, ' ', absl::SkipEmpty());
}

}  // namespace

void keep_public_words(Aliases& aliases) {
  aliases.keep_words(kWords);
  for (const std::string& word : items_of(kEnumerations)) aliases.keep_phrase(word);
  for (const ObjectKind& kind : recorded_kinds()) aliases.keep_phrase(kind.kind);
  for (const HealthSignal& signal : known_signals()) {
    if (!signal.name.empty()) aliases.keep_phrase(signal.name);
  }
  for (const Family& family : kFamilies) {
    aliases.keep_phrase(family.start);
    for (const std::string& end : items_of(family.ends)) aliases.keep_phrase(family.start + end);
  }
}

bool stays_in_field(std::string_view field, std::string_view text) {
  static const Settings settings = compiled({
      {"Quantity.text", R"([-+]?[0-9.]+([eE][-+]?[0-9]+|[numkMGTPE]|[KMGTPE]i)?)"},
      {"Duration.text", kDuration},
      {"PodSpec.scheduler_name", "platoon|volcano|(default|kai|koord)-scheduler"},
      {"Container.Port.host_ip", R"(0\.0\.0\.0)"},
      {"NetworkTopology.mode", "soft|hard"},
      {"PodGroup.Spec.preemptibility", kPreemptibility},
      {"PodGroup.Spec.staleness_grace_period", kDuration},
      {"VolcanoQueue.Spec.dequeue_strategy", "fifo|traverse"},
      {"ResourceClaim.Consumer.resource", "podgroups"},
      {"NodeResourceTopology.Attribute.value",
       "none|best-effort|restricted|single-numa-node|pod|container"},
      {"NodeResourceTopology.topology_policies",
       "(None|BestEffort|Restricted|SingleNUMANode)((Pod|Container)Level)?"},
      {"NodeResourceTopology.Zone.name", R"(node-\d+)"},
      {"NodeResourceTopology.Zone.type", "Node"},
      {"PodStatus.message", "Pod was rejected"},
      {"DeviceSelector.Cel.expression", kLookup},
      {"DeviceClaimSpec.Derived.expression", kLookup},
  });
  static const RE2 sized_resource(kSizedResource);
  return is_setting(settings, field, text) || RE2::FullMatch(text, sized_resource);
}

bool stays_under_key(std::string_view key, std::string_view text) {
  static const Settings settings = compiled({
      {"nvidia.com/gpu.product", kGpuModel},
      {"amd.com/gpu.product-name", kGpuModel},
      {"cloud.google.com/gke-accelerator", kGpuModel},
      {"nvidia.com/gpu.sharing-strategy", "none|mps|time-slicing"},
      {"platoon.sched/required-link", "nvlink|pcie-switch"},
      {"platoon.sched/expected-runtime", kDuration},
      {"platoon.sched/eviction-notice", kDuration},
      {"platoon.sched/last-checkpoint", kTimestamp},
      {"platoon.sched/evict-at", kTimestamp},
      {"platoon.sched/capacity", "on-demand|spot|any"},
      {"platoon.sched/gpu-numa-policy",
       "(none|best-effort|restricted|single-numa-node)(,pod|,container)?"},
      {"platoon.sched/maintenance-start", kTimestamp},
      {"platoon.sched/maintenance-end", kTimestamp},
      {"karpenter.sh/capacity-type", "spot|on-demand|reserved"},
      {"eks.amazonaws.com/capacityType", "SPOT|ON_DEMAND"},
      {"cloud.google.com/gke-provisioning", "spot|preemptible|standard"},
      {"cloud.google.com/active-node-maintenance", "ONGOING"},
      {"kubernetes.azure.com/scalesetpriority", "spot"},
      {"kubernetes.azure.com/priority", "spot"},
      {"nvidia.com/gpu-driver-upgrade-state", "upgrade-done"},
      {"volcano.sh/cooldown-time", kDuration},
      {"volcano.sh/preemptable", "(?i)t|true"},
      {"volcano.sh/network-topology-mode", "(?i)soft|hard"},
      {"volcano.sh/numa-topology-policy", "none|best-effort|restricted|single-numa-node"},
      {"kai.scheduler/preemptibility", kPreemptibility},
      {"kai.scheduler/preemption-delay", kDuration},
      {"kai.scheduler/staleness-grace-period", kDuration},
      {"gang.scheduling.koordinator.sh/match-policy", "only-waiting"},
  });
  return is_setting(settings, key, text);
}

bool stays_as_json_member(std::string_view name) {
  return name == "topology" || name == "size" || name == "all" || name == "single";
}

bool stays_in_gpu_printout(std::string_view cell) {
  static const RE2 known(
      "(GPU|NIC|CPU|NUMA|Affinity|ID|N/A|X|NV|SYS|SOC|NODE|PHB|PXB|PIX|"
      R"(Link|Type|between|LINK|TYPE|TABLE|XGMI|PCIE|Numa|Node)[0-9:\[\]]*)");
  return RE2::FullMatch(cell, known);
}

}  // namespace platoon
