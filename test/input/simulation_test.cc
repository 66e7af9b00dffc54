#include "input/simulated.h"
#include "support/matchers.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

std::string workload(const std::string& kind, const std::string& spec,
                     const std::string& pod_spec = "") {
  return "{kind: " + kind + ", metadata: {name: w}, spec: {" + spec +
         ", template: {metadata: {annotations: {platoon.sched/min-members: '3'}}, spec: {" +
         pod_spec + "containers: [{name: c, resources: {limits: {nvidia.com/gpu: 2}}}]}}}}\n---\n";
}

TEST(Simulation, ExpandsJobsAndDeployments) {
  EXPECT_THAT(simulated(kNode + workload("Job", "parallelism: 4, completions: 3")),
              AllOf(HasSubstr("\"gpusAllocated\": 6"), HasSubstr("\"group\": \"default/w\"")));
  EXPECT_THAT(simulated(kNode + workload("Deployment", "replicas: 4")),
              HasSubstr("\"gpusAllocated\": 8"));
  EXPECT_THAT(simulated(kNode + workload("Job", "parallelism: 2")),
              HasSubstr("2 of 3 members exist"));
  EXPECT_THAT(simulated(kNode + workload("Job", "parallelism: 3, suspend: true")),
              Not(HasSubstr("default/w")));
}

TEST(Simulation, TakesThePriorityFromItsClass) {
  const std::string result =
      simulated(kNode + "{kind: PriorityClass, metadata: {name: high}, value: 9}\n---\n" +
                workload("Job", "parallelism: 3") +
                "{kind: Pod, metadata: {name: p}, spec: {priorityClassName: high, containers: "
                "[{resources: {limits: {nvidia.com/gpu: 8}}}]}}");
  EXPECT_THAT(result, HasSubstr("\"pod\": \"default/p\",\n      \"node\": \"n1\""));
}

TEST(Simulation, AppliesRuntimeClassesAndLimitRanges) {
  const std::string job = workload("Job", "parallelism: 3", "runtimeClassName: vm, ");
  const std::string runtime =
      "{kind: RuntimeClass, metadata: {name: vm}, overhead: {podFixed: {cpu: 1}}}\n---\n";
  const std::string range =
      "{kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, ";
  EXPECT_THAT(simulated(kNode + job + runtime + range + "defaultRequest: {cpu: 2}}]}}"),
              HasSubstr("Insufficient cpu on 1 node(s): a pod needs 3"));
  EXPECT_THAT(simulated(kNode + job + range + "max: {nvidia.com/gpu: 1}}]}}"),
              HasSubstr("would refuse"));
}

TEST(Simulation, NamesTheGpusWhereTheLinksAreKnown) {
  std::string text;
  for (const char c : bridged_printout()) text += c == '\n' ? "\\n" : std::string(1, c);
  const std::string result = simulated(
      R"({kind: Node, status: {capacity: {pods: 9, nvidia.com/gpu: 8}}, metadata: {name: n1, annotations: {platoon.sched/gpu-topology: ")" +
      text + "\"}}}\n---\n" + workload("Job", "parallelism: 3"));
  EXPECT_THAT(result, AllOf(HasSubstr("\"gpus\": [\n        4,\n        5\n"),
                            HasSubstr("weakest link NV12")));
}

TEST(Simulation, TheTableShowsGangsReasonsAndUseAndKeepsNamesAsText) {
  const std::string table = simulated(
      kNode + workload("Job", "parallelism: 3") +
          R"({kind: Pod, metadata: {name: "\e[2J"}, spec: {containers: [{resources: {limits: {cpu: 9}}}]}})",
      false);
  EXPECT_THAT(table, AllOf(HasSubstr("default/w"), HasSubstr("Insufficient cpu"), HasSubstr("75"),
                           Not(HasSubstr("\x1b"))));
}

TEST(Simulation, ReadsRealNodeLists) {
  const auto folder = sample_path("snapshots");
  if (!folder) GTEST_SKIP() << kNoSamples;
  const Result<Snapshot> snapshot = load_snapshot({*folder});
  ASSERT_TRUE(snapshot) << snapshot.error().message;
  EXPECT_GE(snapshot->nodes.size(), 3);
  EXPECT_GT(simulate(*snapshot, options_from()).before.gpus, 0);
}

}  // namespace
}  // namespace platoon::test
