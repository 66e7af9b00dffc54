// A gang's leader is part of every minimum, and never spare.
#include "cluster/world.h"
#include "scheduler/state/gang_progress.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

constexpr const char* kRole = "training.kubeflow.org/replica-type";

// A member of the gang g.
Pod member_of_g(const std::string& name, int gpus, int minimum) {
  return in_gang(make_pod(name, gpus), "g", minimum);
}
Pod master(int gpus, int minimum) {
  return labelled(member_of_g("z", gpus, minimum), kRole, "master");
}

TEST(Leaders, WorkersDoNotStartWithoutRoomForTheLeaderOfAnyOperator) {
  for (const auto& [key, value] : {std::pair(kRole, "master"),
                                   {kRole, "chief"},
                                   {"training.kubeflow.org/job-role", "launcher"},
                                   {"ray.io/node-type", "head"},
                                   {"spark-role", "driver"},
                                   {"volcano.sh/task-spec", "master"},
                                   {"jobset.sigs.k8s.io/replicatedjob-name", "leader"},
                                   {"leaderworkerset.sigs.k8s.io/worker-index", "0"}}) {
    SCOPED_TRACE(key);
    World world;
    world.add(make_node("small", 4));
    world.add(labelled(member_of_g("z", 8, 2), key, value));
    for (const char* name : {"w1", "w2"})
      world.add(
          labelled(member_of_g(name, 2, 2), "leaderworkerset.sigs.k8s.io/worker-index", name + 1));
    EXPECT_EQ(world.run(), 0);
    world.add(make_node("large"));
    EXPECT_EQ(world.run(), 3);
  }
}

TEST(Leaders, AnyWorkersThatFitCompleteTheMinimum) {
  World world;
  world.add_nodes(1);
  world.add({master(4, 2), member_of_g("w1", 8, 2), member_of_g("w2", 4, 2)});
  EXPECT_EQ(world.run(), 2);
  EXPECT_EQ(world.node_of("z"), "n1");
}

TEST(Leaders, WorkersWaitForAGatedLeader) {
  World world;
  world.add_nodes(1);
  Pod gated = master(1, 2);
  gated.gates = {"x.io/hold"};
  world.add({gated, member_of_g("w1", 1, 2), member_of_g("w2", 1, 2)});
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("w1"),
            "1 of 2 members are ready: z is behind the scheduling gate x.io/hold");
  world.add(master(1, 2));
  EXPECT_EQ(world.run(), 3);
}

TEST(Leaders, AnElasticGangLosesAWorkerAndKeepsItsLeader) {
  World world;
  world.add_nodes(3);
  world.add({labelled(member_of_g("z", 8, 1), "jobset.sigs.k8s.io/replicatedjob-name", "leader"),
             member_of_g("w1", 8, 1), member_of_g("w2", 8, 1)});
  world.pass(1);
  ASSERT_EQ(world.bound(""), 3);
  for (const char* name : {"u1", "u2"}) {
    Pod urgent = make_pod(name, 8);
    urgent.priority = 9;
    world.add(urgent);
    world.run();
  }
  EXPECT_THAT(world.evicted(), testing::UnorderedElementsAre("w1", "w2"));
}

TEST(Leaders, AGangOfLeadersAloneStaysElastic) {
  World world;
  world.add_nodes(1);
  for (const char* name : {"a", "b"}) world.add(labelled(member_of_g(name, 8, 1), kRole, "master"));
  EXPECT_EQ(world.run(), 1);
}

class LateLeader : public testing::Test {
 protected:
  // Two workers in the PodGroup g, whose minimum they meet.
  void add_workers(const std::string& owner_kind, const std::string& label,
                   const std::string& objects = "") {
    const std::string owners =
        "ownerReferences: [{kind: " + owner_kind + ", name: g, uid: u, controller: true}]";
    std::string yaml =
        objects + "---\n{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, " +
        "metadata: {name: g, " + (is_made_by_hand ? "" : owners) + "}, spec: {minMember: 2}}\n";
    for (const char* name : {"w1", "w2"}) yaml += pod(name, label, owners);
    world.add_nodes(1);
    world.add_yaml(yaml);
  }

  static std::string pod(const std::string& name, const std::string& label,
                         const std::string& owners = "") {
    return "---\n{kind: Pod, metadata: {name: " + name +
           ", labels: {scheduling.x-k8s.io/pod-group: g, " + label + "}, " + owners +
           "}, spec: {containers: [{name: c}]}}\n";
  }

  // Suspended, so that the file makes no pods of it.
  static std::string mpi_job(const std::string& policy) {
    const std::string pattern = "template: {spec: {containers: [{name: c}]}}";
    return "---\n{apiVersion: kubeflow.org/v2beta1, kind: MPIJob, metadata: {name: g}, spec: "
           "{runPolicy: {suspend: true}, launcherCreationPolicy: " +
           policy + ", mpiReplicaSpecs: {Launcher: {" + pattern + "}, Worker: {replicas: 2, " +
           pattern + "}}}}\n";
  }

  World world;
  bool is_made_by_hand = false;
};

TEST_F(LateLeader, RaysWorkersWaitForTheirHead) {
  add_workers("RayCluster", "ray.io/node-type: worker");
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("w1"), "The gang's head does not exist yet");
  world.add_yaml(pod("head", "ray.io/node-type: head"));
  EXPECT_EQ(world.run(), 3);
}

TEST_F(LateLeader, AGroupMadeByHandMayLeaveTheHeadOut) {
  is_made_by_hand = true;
  add_workers("RayCluster", "ray.io/node-type: worker");
  EXPECT_EQ(world.run(), 2);
}

TEST_F(LateLeader, MpiWorkersWaitForTheirLauncher) {
  add_workers("MPIJob", "training.kubeflow.org/job-role: worker", mpi_job("AtStartup"));
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("w1"), "The gang's launcher does not exist yet");
}

TEST_F(LateLeader, MpiWorkersDoNotWaitForALauncherThatWaitsForThem) {
  add_workers("MPIJob", "training.kubeflow.org/job-role: worker", mpi_job("WaitForWorkersReady"));
  EXPECT_EQ(world.run(), 2);
}

class LeaderProgress : public testing::Test {
 protected:
  GangProgress derive(int minimum) {
    admission.minimum = minimum;
    return GangProgress::derive(members, admission);
  }

  const Pod a = make_pod("a", 1);
  const Pod b = make_pod("b", 1);
  const Pod leader = make_pod("z", 1);
  Members members;
  Admission admission{.whole = {.leaders = {&leader}}};
};

TEST_F(LeaderProgress, TheMinimumIsTheLeaderAndThenTheFirstByRank) {
  members.ready = {&a, &b, &leader};
  EXPECT_THAT(derive(2).essential(), ElementsAre(&a, &leader));
}

TEST_F(LeaderProgress, NothingIsChosenWhereAllAreNeeded) {
  members.ready = {&a, &b, &leader};
  EXPECT_THAT(derive(3).essential(), IsEmpty());
  EXPECT_EQ(admission.missing, 3);
}

TEST_F(LeaderProgress, ARunningGangIsShortWhileItsLeaderIsNotPlaced) {
  members.placed = {&a, &b};
  members.ready = {&leader};
  derive(1);
  EXPECT_EQ(admission.missing, 1);
  EXPECT_EQ(admission.minimum, 3);
}

TEST_F(LeaderProgress, OnlyWorkersAreSpare) {
  members.placed = {&a, &b, &leader};
  const GangProgress progress = derive(1);
  EXPECT_EQ(progress.spare(), 2);
  EXPECT_TRUE(progress.can_spare(a));
  EXPECT_FALSE(progress.can_spare(leader));
}

TEST_F(LeaderProgress, TheSubgroupWithTheLeaderGoesBeforeASmallerOne) {
  members.ready = {&a, &b, &leader};
  admission.whole.min_children = 1;
  admission.whole.children = {{.members = {{&a, 0}}, .min_pods = 1},
                              {.members = {{&b, 0}, {&leader, 1}}, .min_pods = 2}};
  EXPECT_THAT(derive(1).essential(), ElementsAre(&b, &leader));
}

TEST_F(LeaderProgress, ALeaderOutsideTheSubgroupsJoinsTheirMinimum) {
  members.ready = {&a, &b, &leader};
  admission.whole.children = {{.members = {{&a, 0}, {&b, 1}}, .min_pods = 1}};
  EXPECT_THAT(derive(1).essential(), ElementsAre(&a, &leader));
}

TEST(Leaders, AWorkerIsSpareAsSoonAsItsLateLeaderIsPlaced) {
  World world;
  world.add_nodes(2);
  world.add(member_of_g("w1", 8, 1));
  ASSERT_EQ(world.run(), 1);
  world.add(master(8, 1));
  ASSERT_THAT(world.decide().binds, testing::SizeIs(1));
  Pod urgent = make_pod("urgent", 8);
  urgent.priority = 9;
  world.add(urgent);
  world.pass(2);
  EXPECT_THAT(world.evicted(), testing::ElementsAre("w1"));
}

}  // namespace
}  // namespace platoon::test
