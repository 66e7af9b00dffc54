#include <fmt/core.h>

#include "cluster/objects.h"
#include "codec/kinds.h"
#include "explain/queues.h"
#include "record/anonymizer.h"
#include "record/object_json.h"
#include "record/recording_file.h"
#include "snapshot/recording.h"
#include "support/matchers.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

using std::chrono::minutes;

std::string node(const std::string& name, const std::string& labels = "",
                 const std::string& spec = "") {
  return "{kind: Node, metadata: {name: " + name + ", labels: {" + labels + "}}, spec: {" + spec +
         "}, status: {allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}}}\n---\n";
}

std::string containers(int gpus = 8) {
  return fmt::format("containers: [{{name: c, resources: {{limits: {{nvidia.com/gpu: {}}}}}}}]",
                     gpus);
}

const std::string kTemplate = "{spec: {" + containers() + "}}";

struct Gang {
  std::string name = "b";
  int pods = 2;
  int minimum = 2;
  std::string spec;         // Ends in a comma.
  std::string annotations;  // Likewise.
  std::string labels;
  int gpus = 8;
};

std::string gang(const Gang& plan) {
  std::string text;
  for (int i = 0; i < plan.pods; ++i) {
    text += fmt::format(
        "{{kind: Pod, metadata: {{namespace: ml, name: {0}-{1}, labels: {{{2} platoon.sched/group: "
        "{0}}}, "
        "annotations: {{{3} platoon.sched/min-members: '{4}'}}}}, spec: {{{5} {6}}}}}\n---\n",
        plan.name, i, plan.labels, plan.annotations, plan.minimum, plan.spec,
        containers(plan.gpus));
  }
  return text;
}

std::string running(const std::string& name, const std::string& on,
                    const std::string& annotations = "", const std::string& labels = "") {
  return "{kind: Pod, metadata: {namespace: ml, name: " + name +
         ", creationTimestamp: '2025-03-01T11:00:00Z', labels: {" + labels + "}, annotations: {" +
         annotations + "}}, spec: {nodeName: " + on + ", " + containers() +
         "}, status: {startTime: '2025-03-01T11:30:00Z'}}\n---\n";
}

Result<Snapshot> try_load(const std::string& text) {
  const TempDir folder;
  return load_snapshot({folder.write("in.yaml", text)}, parse_timestamp("2025-03-01T12:00:00Z"));
}

Snapshot load(const std::string& text) {
  Result<Snapshot> snapshot = try_load(text);
  if (!snapshot) throw std::runtime_error(snapshot.error().message);
  return *std::move(snapshot);
}

Simulation run(const std::string& text, const std::string& config = "") {
  return simulate(load(text), options_from(config));
}

Explanation explained(const std::string& text, const std::string& config = "",
                      const std::string& target = "ml/b") {
  return explain(target, load(text), [&] { return options_from(config); }).value();
}

std::string nodes(int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) text += node(fmt::format("n{}", i));
  return text;
}

std::string queues(const std::string& list) {
  return "profiles: [{schedulerName: platoon, pluginConfig: [{name: Queues, args: {queues: [" +
         list + "]}}]}]";
}

std::string workload(const std::string& version, const std::string& kind, const std::string& spec,
                     const std::string& metadata = "") {
  return fmt::format(
      "{{apiVersion: {}, kind: {}, metadata: {{{} name: w, namespace: ml}}, spec: {{{}}}}}\n---\n",
      version, kind, metadata, spec);
}

TEST(WhatIf, EachOperatorMakesItsPodsAndItsGang) {
  const std::string one = "{replicas: 1, template: " + kTemplate + "}";
  const std::string two = "{replicas: 2, template: " + kTemplate + "}";
  const std::string ray =
      "headGroupSpec: " + one +
      ", workerGroupSpecs: [{groupName: g, replicas: 1, numOfHosts: 2, template: " + kTemplate +
      "}]";
  const struct {
    std::string text;
    std::vector<std::string> pods;
    size_t on_two_nodes;
  } cases[] = {
      {workload("apps/v1", "StatefulSet",
                "replicas: 3, ordinals: {start: 1}, template: " + kTemplate),
       {"w-1", "w-2", "w-3"},
       2},
      {workload("jobset.x-k8s.io/v1alpha2", "JobSet",
                "replicatedJobs: [{name: r, replicas: 3, template: {spec: {template: " + kTemplate +
                    "}}}]"),
       {"w-r-0-0", "w-r-1-0", "w-r-2-0"},
       0},
      {workload("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet",
                "leaderWorkerTemplate: {size: 3, workerTemplate: " + kTemplate + "}"),
       {"w-0", "w-0-1", "w-0-2"},
       0},
      {workload("kubeflow.org/v1", "PyTorchJob",
                "pytorchReplicaSpecs: {Master: " + one + ", Worker: " + two + "}"),
       {"w-master-0", "w-worker-0", "w-worker-1"},
       0},
      {workload("kubeflow.org/v1", "TFJob",
                "runPolicy: {schedulingPolicy: {minAvailable: 2}}, tfReplicaSpecs: {PS: " + one +
                    ", Worker: " + two + "}"),
       {"w-ps-0", "w-worker-0", "w-worker-1"},
       2},
      {workload("kubeflow.org/v2beta1", "MPIJob",
                "mpiReplicaSpecs: {Launcher: " + one + ", Worker: " + two + "}"),
       {"w-launcher-0", "w-worker-0", "w-worker-1"},
       0},
      {workload("ray.io/v1", "RayCluster", ray), {"w-head", "w-g-worker-0", "w-g-worker-1"}, 0},
      {workload("ray.io/v1", "RayCluster", ray,
                "labels: {ray.io/gang-scheduling-enabled: 'true'},"),
       {"w-head", "w-g-worker-0", "w-g-worker-1"},
       0},
      {workload("batch.volcano.sh/v1alpha1", "Job",
                "tasks: [{name: t, replicas: 3, template: " + kTemplate + "}]"),
       {"w-t-0", "w-t-1", "w-t-2"},
       0}};
  for (const auto& each : cases) {
    SCOPED_TRACE(each.text);
    const Snapshot snapshot = load(each.text);
    std::vector<std::string> names;
    for (const Pod& pod : snapshot.pods) names.push_back(pod.name);
    EXPECT_EQ(names, each.pods);
    EXPECT_THAT(snapshot.warnings, IsEmpty());
    EXPECT_THAT(run(nodes(2) + each.text).placements, SizeIs(each.on_two_nodes));
    EXPECT_THAT(run(nodes(3) + each.text).placements, SizeIs(3));
    EXPECT_EQ(explained(nodes(2) + each.text, "", "ml/w").state, Explanation::State::kWaiting);
  }
}

TEST(WhatIf, NewPodsJoinTheGangOfThoseThatExist) {
  const std::string text =
      workload("kubeflow.org/v1", "PyTorchJob",
               "pytorchReplicaSpecs: {Worker: {replicas: 2, template: " + kTemplate + "}}") +
      "{kind: Pod, metadata: {namespace: ml, name: w-worker-0, annotations: "
      "{scheduling.k8s.io/group-name: old}, "
      "ownerReferences: [{kind: PyTorchJob, name: w, uid: u, controller: true}]}, spec: {" +
      containers() + "}}";
  const Simulation result = run(nodes(3) + text);
  ASSERT_THAT(result.placements, SizeIs(2));
  EXPECT_EQ(result.placements[1].bind.pod.name, "w-worker-1");
  EXPECT_EQ(result.placements[1].bind.pod.group, "ml/old");
}

TEST(WhatIf, AnExclusiveJobSetGivesEachJobARackOfItsOwn) {
  const Simulation result =
      run(node("a1", "rack: a") + node("a2", "rack: a") + node("b1", "rack: b") +
          workload("jobset.x-k8s.io/v1alpha2", "JobSet",
                   "replicatedJobs: [{name: r, replicas: 3, template: {spec: {parallelism: 2, "
                   "template: {spec: {" +
                       containers(1) + "}}}}}]",
                   "annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack, "
                   "platoon.sched/auto-group: 'false'},"));
  std::string racks;
  for (const Placement& placement : result.placements) racks += placement.bind.node[0];
  EXPECT_THAT(racks, testing::AnyOf("aabb", "bbaa"));
}

TEST(WhatIf, AStatefulSetsClaimsKeepItsPodsInTheirZone) {
  const Simulation result =
      run(node("a", "zone: a") + node("b", "zone: b") +
          "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, "
          "provisioner: disks, volumeBindingMode: WaitForFirstConsumer, "
          "allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [b]}]}]}\n---\n" +
          workload("apps/v1", "StatefulSet",
                   "template: " + kTemplate +
                       ", volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: "
                       "fast}}]"));
  ASSERT_THAT(result.placements, SizeIs(1));
  EXPECT_EQ(result.placements[0].bind.node, "b");
}

TEST(WhatIf, WarnsOfWhatItCannotMakeAndRefusesWhatIsWrong) {
  EXPECT_THAT(load(workload("example.com/v1", "Trainer", "template: " + kTemplate)).warnings,
              ElementsAre(HasSubstr("kind Trainer")));
  EXPECT_THAT(load(workload("batch/v1", "Job",
                            "parallelism: 2, template: {metadata: {annotations: "
                            "{platoon.sched/min-members: '2'}}, spec: {" +
                                containers() + "}}"))
                  .warnings,
              ElementsAre(HasSubstr("DisruptionTarget")));
  EXPECT_THAT(load(read_file(source_path("examples/job.yaml"))).warnings, IsEmpty());
  EXPECT_THAT(try_load(workload("kubeflow.org/v1", "TFJob", "tfReplicaSpecs: {PS: {replicas: 1}}"))
                  .error()
                  .message,
              HasSubstr("in.yaml:1:1: TFJob w: spec.tfReplicaSpecs.PS.template.spec.containers"));
  EXPECT_THAT(
      try_load(workload("apps/v1", "StatefulSet", "replicas: 2000000000, template: " + kTemplate))
          .error()
          .message,
      HasSubstr("limit of 500000"));
}

TEST(Snapshot, AMisspelledKindIsNotSkipped) {
  EXPECT_THAT(try_load("{kind: LIST, items: []}").error().message, HasSubstr("did you mean List?"));
  EXPECT_THAT(try_load(workload("v1", "Pod.", "")).error().message,
              HasSubstr("not the name of a kind"));
  EXPECT_TRUE(try_load(workload("v1", "Service", "")));
}

TEST(WhatIf, TheOperatorsOwnSamplesExpand) {
  if (!sample_path("manifests")) GTEST_SKIP() << kNoSamples;
  for (const auto& [name, pods] : std::map<std::string, size_t>{{"lws-volcano", 8},
                                                                {"raycluster-coscheduling", 3},
                                                                {"jobset-exclusive-placement", 9},
                                                                {"jobset-native-gang", 4},
                                                                {"jobset-kueue-slices", 8},
                                                                {"pytorchjob-master-worker", 2},
                                                                {"pytorchjob-elastic-kai", 2},
                                                                {"volcano-job-mpi", 3},
                                                                {"mpijob-gpu", 3},
                                                                {"trainjob-volcano", 4},
                                                                {"mpijob-legacy-podgroup", 1021}}) {
    EXPECT_EQ(load(read_file(*sample_path("manifests/" + name + ".yaml"))).pods.size(), pods)
        << name;
  }
}

TEST(Explain, EachSuggestionStartsTheJobOnceItIsCarriedOut) {
  const std::string taint = "taints: [{key: team, value: a, effect: NoSchedule}]";
  const std::string tainted = node("n1", "", taint) + node("n2", "", taint);
  const std::string tolerant = "tolerations: [{key: team, value: a}],";
  const std::string racks = node("a1", "rack: a") + node("b1", "rack: b");
  const std::string in_a_rack = "platoon.sched/required-topology: rack,";
  const std::string gate = "schedulingGates: [{name: hold}],";
  const std::string in_q = "platoon.sched/queue: q,";
  const std::string by_object = "scheduling.x-k8s.io/pod-group: b,";
  const std::string apart =
      "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: "
      "rack, labelSelector: {}}]}},";
  const struct {
    std::string suggestion, before, after, config_before, config_after;
  } cases[] = {
      {"add 2 more nodes like n1", nodes(1) + gang({.pods = 3, .minimum = 3}),
       nodes(3) + gang({.pods = 3, .minimum = 3})},
      {"lower the gang's minimum to 1 member", nodes(1) + gang({}),
       nodes(1) + gang({.minimum = 1})},
      {"tolerate the taint team=a:NoSchedule: 2 nodes", tainted + gang({}),
       tainted + gang({.spec = tolerant})},
      {"uncordon n2", nodes(1) + node("n2", "", "unschedulable: true") + gang({}),
       nodes(2) + gang({})},
      {"wait: it starts when ml/p ends",
       nodes(3) + running("p", "n1") + running("q", "n2") + gang({}),
       nodes(3) + running("q", "n2") + gang({})},
      {"create 1 more member like b-0", nodes(2) + gang({.pods = 1}), nodes(2) + gang({})},
      {"remove the scheduling gate hold from 2 pods", nodes(2) + gang({.spec = gate}),
       nodes(2) + gang({})},
      {"remove the scheduling gate hold from 2 pods, and add 1 more node like n1",
       nodes(1) + gang({.spec = gate}), nodes(2) + gang({})},
      {"drop the node selector pool=x", nodes(2) + gang({.spec = "nodeSelector: {pool: x},"}),
       nodes(2) + gang({})},
      {"tolerate the taint team=a:NoSchedule: 2 nodes, and drop the node selector pool=x",
       tainted + gang({.spec = "nodeSelector: {pool: x},"}), tainted + gang({.spec = tolerant})},
      {"drop the required topology", racks + gang({.annotations = in_a_rack}), racks + gang({})},
      {"add 1 more node like a1", racks + gang({.annotations = in_a_rack}),
       racks + node("a2", "rack: a") + gang({.annotations = in_a_rack})},
      {"drop the required pod anti-affinity",
       node("a1", "rack: a") + gang({.spec = apart, .gpus = 1}),
       node("a1", "rack: a") + gang({.gpus = 1})},
      {"ask for at most 8 nvidia.com/gpu in a pod", nodes(2) + gang({.gpus = 9}),
       nodes(2) + gang({})},
      {"create the PodGroup b with a minimum of 2", nodes(2) + gang({.labels = by_object}),
       nodes(2) + gang({.labels = by_object}) +
           "{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {namespace: ml, "
           "name: b}, spec: {minMember: 2}}"},
      {"raise the ResourceQuota of the namespace ml to admit its pods",
       nodes(2) + gang({}) + workload("v1", "ResourceQuota", "hard: {pods: 1}"),
       nodes(2) + gang({}) + workload("v1", "ResourceQuota", "hard: {pods: 2}")},
      {"create the queue q", nodes(2) + gang({.labels = in_q}), nodes(2) + gang({.labels = in_q}),
       queues("{name: r}"), queues("{name: q}")},
      {"raise the limit of nvidia.com/gpu in the queue q to 16", nodes(2) + gang({.labels = in_q}),
       nodes(2) + gang({.labels = in_q}), queues("{name: q, limit: {nvidia.com/gpu: 8}}"),
       queues("{name: q, limit: {nvidia.com/gpu: 16}}")}};
  for (const auto& each : cases) {
    SCOPED_TRACE(each.suggestion);
    const Explanation found = explained(each.before, each.config_before);
    EXPECT_THAT(to_text(found), HasSubstr("  - " + each.suggestion + '\n'));
    EXPECT_THAT(run(each.before, each.config_before).placements, IsEmpty());
    EXPECT_THAT(run(each.after, each.config_after).placements, Not(IsEmpty()));
  }
}

TEST(WhatIf, AMovedPodIsInNoOtherListAndAMoveIsARemedy) {
  std::string text = read_file(source_path("examples/fragmented.yaml"));
  const Simulation moved = run(text);
  ASSERT_THAT(moved.moves, SizeIs(1));
  EXPECT_EQ(moved.moves[0].pod.name + moved.moves[0].from + moved.moves[0].to, "tunegpu-1gpu-2");
  EXPECT_THAT(moved.placements, SizeIs(1));
  EXPECT_THAT(moved.preemptions, IsEmpty());
  EXPECT_THAT(moved.pending, IsEmpty());
  EXPECT_THAT(to_text(explained(text, "", "default/train")), HasSubstr("It moves default/tune"));

  text.insert(text.find("platoon.sched/movable"), "platoon.sched/eviction-notice: 3m\n        ");
  EXPECT_THAT(to_text(explained(text, "", "default/train")),
              HasSubstr("after a notice of up to 3m"));
  text.replace(text.find("movable"), 7, "rollback");
  EXPECT_THAT(to_text(explained(text, "", "default/train")),
              HasSubstr("  - move default/serve to gpu-1: for jobs with platoon.sched/movable"));
}

TEST(Explain, OffersNothingThatWouldNotHelp) {
  const Explanation found =
      explained(nodes(1) + node("n2", "", "taints: [{key: t, effect: NoSchedule}]") +
                gang({.pods = 3, .minimum = 3}));
  EXPECT_EQ(found.fit, 1);
  EXPECT_EQ(found.members, 3);
  EXPECT_THAT(to_text(found), Not(HasSubstr("tolerate the")));
  EXPECT_FALSE(explain("ml/absent", load(nodes(1)), [] { return options_from(); }));
  EXPECT_EQ(explained(nodes(2) + gang({}), "", "ml/b-1").state, Explanation::State::kStarts);
  EXPECT_EQ(explained(nodes(1) + running("b", "n1")).state, Explanation::State::kRunning);
}

TEST(Explain, AJobThatIsSecondInLineStartsByMinute90IfRunTimesAreDeclared) {
  const std::string hour = "platoon.sched/expected-runtime: 60m,";
  const auto cluster = [](const std::string& runtime) {
    return nodes(2) + running("p", "n1", runtime) + running("q", "n2", runtime) +
           gang({.name = "a", .annotations = runtime}) + gang({});
  };
  const Explanation found = explained(cluster(hour));
  EXPECT_EQ(found.place, 2);
  EXPECT_THAT(found.ahead, ElementsAre("ml/a"));
  EXPECT_EQ(found.starts_by, found.now + minutes(90));
  EXPECT_THAT(to_text(found),
              AllOf(HasSubstr("when ml/p, ml/q and ml/a end"), HasSubstr("add 4 more nodes")));
  EXPECT_THAT(to_text(explained(cluster(""))), HasSubstr("Start:         unknown"));
}

TEST(Explain, SaysToWaitForTheJobsThatEndSoonest) {
  const std::string soon = "platoon.sched/expected-runtime: 1h,";
  const std::string late = "platoon.sched/expected-runtime: 9h, platoon.sched/min-members: '2',";
  const std::string group = "platoon.sched/group: long,";
  EXPECT_THAT(to_text(explained(nodes(4) + running("p", "n1", soon) + running("q", "n2", soon) +
                                running("x", "n3", late, group) + running("y", "n4", late, group) +
                                gang({}))),
              AllOf(HasSubstr("when ml/p and ml/q end"), Not(HasSubstr("No end is known"))));
}

TEST(Explain, AGatedJobIsNotInLineYet) {
  EXPECT_THAT(to_text(explained(nodes(2) + gang({.spec = "schedulingGates: [{name: g}],"}))),
              AllOf(HasSubstr("Place in line: none yet"), HasSubstr("unknown: it is not in line")));
}

TEST(WhatIf, APodForVolcanosSharedGpusIsUnsupported) {
  const Explanation found = explained(
      "{kind: Node, metadata: {name: n}, status: {allocatable: {pods: 9, "
      "volcano.sh/vgpu-number: 10}}}\n---\n{kind: Pod, metadata: {namespace: ml, name: b}, spec: "
      "{containers: [{name: c, resources: {limits: {volcano.sh/vgpu-number: 1}}}]}}");
  EXPECT_EQ(found.reason, "Unsupported");
}

TEST(Explain, AQueuesDefaultRunTimeCountsAsDeclared) {
  const std::string label = "platoon.sched/queue: default,";
  const Explanation found =
      explained(nodes(2) + running("p", "n1", "", label) + running("q", "n2", "", label) +
                    gang({.name = "a"}) + gang({}),
                queues("{name: default, defaultRuntime: 1h}"));
  EXPECT_EQ(found.starts_by, found.now + minutes(90));
}

TEST(Explain, NewNodesAreOfTheQueuesPool) {
  const Explanation found =
      explained(node("n1") + node("n2", "pool: x") + gang({.labels = "platoon.sched/queue: q,"}),
                queues("{name: p, nodeSelector: {pool: x}}, {name: q, parent: p}"));
  EXPECT_THAT(to_text(found), HasSubstr("add 1 more node like n2"));
}

TEST(WhatIf, AJobThatHasJustBeenPlacedCanBeAVictim) {
  const Simulation result =
      run(node("n1", "nvidia.com/gpu.product: A") +
              gang({.name = "a", .pods = 1, .minimum = 1, .labels = "platoon.sched/queue: x,"}) +
              gang({.pods = 1, .minimum = 1, .labels = "platoon.sched/queue: y,"}),
          queues("{name: x, guaranteed: {nvidia.com/gpu@B: 8}}, "
                 "{name: y, guaranteed: {nvidia.com/gpu@A: 8}}"));
  ASSERT_THAT(result.placements, Not(IsEmpty()));
  EXPECT_EQ(result.placements.back().bind.pod.name, "b-0");
}

TEST(Explain, AJobStartsByTheRollbackOfABrokenGangThoughNoPodDeclaresAnEnd) {
  Snapshot snapshot = load(nodes(2) + gang({.name = "a", .pods = 3, .minimum = 3}) + gang({}));
  for (const int i : {0, 1, 2}) {
    Pod& member = snapshot.pods[i];
    member.scheduler_name = "platoon";
    member.controller = {"Job", "a", "a"};
    if (i < 2) member.node_name = fmt::format("n{}", i + 1);
  }
  const Explanation found = explain("ml/b", snapshot, [] { return options_from(); }).value();
  EXPECT_EQ(found.starts_by, found.now + minutes(5));
}

TEST(Explain, KnowsThatClaimsEndWithTheirPodsAndThatNewNodesHaveSlices) {
  const Explanation found =
      explained(read_file(source_path("test/lab/claims.yaml")), "", "ml/train");
  EXPECT_EQ(found.fit, 1);
  EXPECT_THAT(to_text(found),
              AllOf(HasSubstr("when ml/old ends"), HasSubstr("add 1 more node like n1")));
}

TEST(Queues, ShowTheClusterAsItIs) {
  const std::string config =
      queues("{name: top}, {name: q, parent: top, limit: {nvidia.com/gpu: 64}}");
  const std::string in_q = "platoon.sched/queue: q,";
  const std::vector<QueueRow> rows =
      survey_queues(load(nodes(3) + running("p", "n1", "", in_q) + gang({.labels = in_q})),
                    [&] { return options_from(config); });
  ASSERT_THAT(rows, SizeIs(3));
  EXPECT_EQ(rows[2].depth, 1);
  for (const QueueRow& row : {rows[1], rows[2]}) {
    EXPECT_EQ(row.gpus, 8);
    EXPECT_EQ(row.waiting_jobs, 1);
    EXPECT_DOUBLE_EQ(row.gpu_hours, 4);
  }
  EXPECT_THAT(to_table(rows), HasSubstr("\n  q "));
  // The second is another scheduler's, and names no queue.
  const Snapshot plain =
      load(nodes(2) + running("p", "n1, schedulerName: platoon") + running("q", "n2"));
  EXPECT_EQ(survey_queues(plain, [] { return options_from(); }).at(0).gpus, 8);
}

TEST(QueueSurvey, PrintsTheFairShare) {
  const std::vector<QueueRow> rows = {{{.spec = {"q"}, .fair_share_gpus = 2.5}}};
  EXPECT_THAT(to_table(rows), AllOf(HasSubstr("FAIR SHARE\n"), EndsWith(" 2.5\n")));
  EXPECT_THAT(to_json(rows), HasSubstr(R"("fairShareGpus": 2.5)"));
}

TEST(Recording, KeepsAQueuesRunTimesAlsoAnonymized) {
  const ObjectKind& kind = *find_kind("Queue", "scheduling.run.ai");
  const std::unique_ptr<google::protobuf::Message> message(kind.prototype->New());
  ASSERT_EQ(parse_object({R"({"metadata": {"name": "q", "generation": 4},
    "spec": {"priority": 101, "reclaimMinRuntime": "1h30m"}})"},
                         *message)
                .value(),
            "");
  trim_object(*message);
  Anonymizer({}).apply(*message);
  const std::string line = object_json(*message, "scheduling.run.ai/v2", "Queue");
  EXPECT_THAT(line, Not(HasSubstr("generation")));
  const QueueSpec queue = *load(line).objects.at(0).as<QueueSpec>();
  EXPECT_EQ(queue.priority, 1);
  EXPECT_EQ(queue.min_runtime_before_reclaim, minutes(90));
}

std::string version_one() { return read_file(source_path("test/lab/recording-v1.jsonl")); }

TEST(Recording, VersionOneOpens) {
  const Recording recording = load_recording({source_path("test/lab/recording-v1.jsonl")}).value();
  EXPECT_THAT(recording.start.warnings, IsEmpty());
  EXPECT_THAT(simulate(recording.start, options_from()).placements, SizeIs(1));
  EXPECT_EQ(recording.end - recording.start.now, minutes(60));
  ASSERT_THAT(recording.events, SizeIs(4));
  EXPECT_EQ(recording.events[0].time - recording.start.now, std::chrono::milliseconds(1500));
  EXPECT_EQ(std::get<Pod>(recording.events[0].event).node_name, "n1");
  EXPECT_EQ(std::get<PodDeleted>(recording.events[1].event).uid, "3");
  EXPECT_EQ(std::get<ObjectChange>(recording.events[2].event).key, "Job:ml/train");
  EXPECT_EQ(std::get<NodeDeleted>(recording.events[3].event).name, "n1");
}

TEST(Recording, ANewerVersionOrADamagedLineIsAnError) {
  std::string text = version_one();
  EXPECT_THAT(try_load(std::string(text).replace(text.find(":1,"), 3, ":2,")).error().message,
              HasSubstr("format version 2"));
  EXPECT_THAT(try_load(text.erase(text.find("\"spec\""), 1)).error().message,
              HasSubstr("in.yaml:3:"));
}

TEST(Recording, AnOldFileIsReplacedOnlyByAFinishedOne) {
  const TempDir folder;
  const std::string path = folder.write("r.jsonl", "old");
  const auto file = RecordingFile::create(path).value();
  ASSERT_TRUE(file->write("new") && file->flush());
  EXPECT_EQ(read_file(path), "old");
  ASSERT_TRUE(file->finish());
  EXPECT_EQ(read_file(path), "new\n");
}

}  // namespace
}  // namespace platoon::test
