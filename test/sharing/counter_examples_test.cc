// Small clusters on which the laws, or an obvious way to follow them, go wrong.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cluster/world.h"
#include "sharing/scene_objects.h"
#include "sharing/trial.h"

namespace platoon::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

constexpr int kWaits = -1;

class CounterExample : public ::testing::Test {
 protected:
  struct Member {
    Size size;
    int node = kWaits;
    bool is_leader = false;
  };

  int node(int gpus, int cpus = 64) {
    const auto index = static_cast<int>(scene_.nodes.size());
    scene_.nodes.push_back({'n' + std::to_string(index), {.gpus = gpus, .cpus = cpus}});
    return index;
  }

  int queue(const char* name, int gpus = 0, int cpus = 0) {
    Scene::Queue& added = scene_.queues.emplace_back(Scene::Queue{name});
    if (gpus > 0) added.guaranteed[kGpus] = gpus * kUnit;
    if (cpus > 0) added.guaranteed[kCpus] = cpus * kUnit;
    return static_cast<int>(scene_.queues.size()) - 1;
  }

  // Returns its first pod.
  int job(const Scene::Job& added, const std::vector<Member>& members) {
    const auto first = static_cast<int>(scene_.pods.size());
    for (const Member& member : members) {
      const std::string rank = std::to_string(scene_.pods.size() - first);
      scene_.pods.push_back(
          {.name = members.size() == 1 ? added.name : added.name + '-' + rank,
           .job = static_cast<int>(scene_.jobs.size()),
           .size = member.size,
           .is_leader = member.is_leader,
           .stage = member.node == kWaits ? Scene::Stage::kWaiting : Scene::Stage::kRunning,
           .node = member.node,
           .created = scene_.now - 100,
           .started = scene_.now - 100});
    }
    scene_.jobs.push_back(added);
    return first;
  }

  // Plays the scene to its end under the judge. Each eviction is its taker and its victims.
  std::vector<std::string> evictions() const {
    const TrialResult result = run_trial(scene_, false);
    EXPECT_EQ(result.fault, "") << result.story;
    std::vector<std::string> all;
    for (const Ruling& ruling : result.evictions) {
      const Scene& seen = ruling.view.scene;
      all.push_back(seen.jobs[ruling.job].name + ' ' + seen.names_of(ruling.choice.victims));
    }
    return all;
  }

  // With the nodes, the budgets and the running pods, for a story whose order of events matters.
  World world(int reserve_after_seconds = 0) const {
    World made(options_for(scene_, reserve_after_seconds));
    for (const Scene::Node& one : scene_.nodes) made.add(node_object(one));
    for (int i = 0; i < std::ssize(scene_.budgets); ++i) made.add(budget_object(scene_, i));
    for (int i = 0; i < std::ssize(scene_.pods); ++i) {
      if (scene_.pods[i].node != kWaits) made.add(pod(i));
    }
    return made;
  }

  // A world gives it its times.
  Pod pod(int index) const {
    Pod made = pod_object(scene_, index);
    made.created = made.started = {};
    return made;
  }

  Scene& scene() { return scene_; }

 private:
  Scene scene_{.now = 1'000'000};
};

TEST_F(CounterExample, AJobWithoutGpusDoesNotBorrowTheGpusOfItsQueue) {
  const int only = node(8, 16);
  const int owner = queue("owner", 8);
  const int other = queue("other", 0, 16);
  job({.name = "train", .queue = other}, {{{.gpus = 8, .cpus = 2}, only}});
  job({.name = "etl", .queue = other}, {{{.cpus = 12}, only}});
  job({.name = "taker", .queue = owner}, {{{.gpus = 4, .cpus = 8}}});
  EXPECT_THAT(evictions(), IsEmpty());
}

TEST_F(CounterExample, AGangIsJudgedOnGpusWhileOnlyItsLeaderRuns) {
  const int only = node(8, 16);
  const int left = queue("left", 4);
  const int right = queue("right", 4);
  job({.name = "ray", .queue = left}, {{{.cpus = 12}, only, true}, {{.gpus = 4, .cpus = 8}}});
  job({.name = "taker", .queue = right}, {{{.gpus = 1, .cpus = 8}}});
  EXPECT_THAT(evictions(), IsEmpty());
}

// Otherwise prep preempts train, train reclaims from etl, and etl from prep, without end.
TEST_F(CounterExample, AJobWithoutGpusDoesNotGetBeyondItsShareThroughOneWithGpus) {
  const int only = node(8, 16);
  const int lab = queue("lab", 8);
  job({.name = "train", .queue = lab}, {{{.gpus = 4, .cpus = 8}, only}});
  job({.name = "etl", .queue = queue("data")}, {{{.cpus = 8}, only}});
  job({.name = "prep", .queue = lab, .priority = 1}, {{{.cpus = 8}}});
  EXPECT_THAT(evictions(), IsEmpty());
}

// Its fair share is safe only while there is cpu to spare. Otherwise a guarantee could start that
// loop.
TEST_F(CounterExample, NorBeyondItsGuaranteeOnceTheSharesLeaveNothingOver) {
  const int only = node(8, 16);
  const int elsewhere = node(0, 32);
  scene().nodes[elsewhere].pool = 1;
  const int lab = queue("lab", 8);
  const int data = queue("data");
  scene().queues[data].is_reclaimable = false;
  job({.name = "train", .queue = lab, .pool = 0}, {{{.gpus = 4, .cpus = 8}, only}});
  job({.name = "etl", .queue = data}, {{{.cpus = 8}, only}});
  job({.name = "prep", .queue = lab, .priority = 1, .pool = 0}, {{{.cpus = 8}}});
  EXPECT_THAT(evictions(), ElementsAre("prep [train]"));
  job({.name = "more", .queue = data}, {{{.cpus = 32}, elsewhere}});
  EXPECT_THAT(evictions(), IsEmpty());
}

// Once etl has gone no other queue borrows, but it would be back for the room.
TEST_F(CounterExample, NorThroughRoomThatOneHasCleared) {
  const int only = node(8, 16);
  const int lab = queue("lab", 8);
  job({.name = "steady", .queue = lab, .priority = 2}, {{{.gpus = 1, .cpus = 8}, only}});
  job({.name = "etl", .queue = queue("data")}, {{{.cpus = 8}, only}});
  job({.name = "train", .queue = lab}, {{{.gpus = 4, .cpus = 8}}});
  job({.name = "prep", .queue = lab, .priority = 1}, {{{.cpus = 8}}});
  EXPECT_THAT(evictions(), ElementsAre("train [etl]"));
}

TEST_F(CounterExample, ButItPreemptsOneWhileNoOtherQueueRuns) {
  const int only = node(8, 16);
  const int lab = queue("lab", 8);
  job({.name = "train", .queue = lab}, {{{.gpus = 4, .cpus = 16}, only}});
  job({.name = "prep", .queue = lab, .priority = 1}, {{{.cpus = 8}}});
  EXPECT_THAT(evictions(), ElementsAre("prep [train]"));
}

// Otherwise train preempts prep, prep reclaims from etl, and etl from train, without end.
TEST_F(CounterExample, NorDoesAJobWithGpusThroughOneWithout) {
  const int small = node(1, 4);
  const int large = node(8, 64);
  const int lab = queue("lab", 0, 2);
  const int owner = queue("owner", 9);
  scene().nodes[large].pool = 1;
  scene().patience = 0;
  job({.name = "run", .queue = owner, .pool = 1}, {{{.gpus = 8, .cpus = 64}, large}});
  job({.name = "next", .queue = owner, .pool = 1, .never_preempts = true}, {{{.gpus = 8}}});
  job({.name = "prep", .queue = lab, .pool = 0}, {{{.cpus = 2}, small}});
  job({.name = "etl", .queue = queue("data"), .pool = 0}, {{{.cpus = 2}, small}});
  job({.name = "train", .queue = lab, .priority = 1, .pool = 0}, {{{.gpus = 1, .cpus = 1}}});
  EXPECT_THAT(evictions(), IsEmpty());
}

// Otherwise a member that takes room back by its rights is overdue again at once.
TEST_F(CounterExample, ASpareMemberIsOverdueByItsOwnAge) {
  const int lab = queue("lab");
  scene().queues[lab].max_runtime = 72'000;
  const int leader = job({.name = "gang", .queue = lab, .priority = 1, .never_preempts = true},
                         {{{.gpus = 1}, node(1), true}, {{.gpus = 8}, node(8)}});
  scene().pods[leader].created = scene().pods[leader].started = scene().now - 100'000;
  job({.name = "taker", .queue = lab}, {{{.gpus = 8}}});
  EXPECT_THAT(evictions(), ElementsAre("taker [gang-0 gang-1]"));
}

TEST_F(CounterExample, AWorkerDoesNotEvictAsTheMinimumWhileItsLeaderIsMadeAnew) {
  const int lab = queue("lab");
  job({.name = "gang", .queue = lab, .priority = 1}, {{{.gpus = 1}, node(1), true}, {{.gpus = 8}}});
  job({.name = "low", .queue = lab}, {{{.gpus = 8}, node(8)}});
  Pod leader = pod(0);
  leader.terminating = true;
  World cluster = world();
  cluster.apply(leader);
  cluster.add(pod(1));
  cluster.run();
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST_F(CounterExample, NoJobPreemptsForRoomThatTheNextMemberOfAGangWouldReclaim) {
  const int owner = queue("owner", 8);
  const int other = queue("other");
  job({.name = "first", .queue = other}, {{{.gpus = 4}, node(4)}});
  job({.name = "second", .queue = other}, {{{.gpus = 4}, node(4)}});
  job({.name = "urgent", .queue = other, .priority = 1}, {{{.gpus = 4}}});
  job({.name = "elastic", .queue = owner}, {{{.gpus = 4}}, {{.gpus = 4}}});
  EXPECT_THAT(evictions(), UnorderedElementsAre("elastic [first]", "elastic [second]"));
}

TEST_F(CounterExample, RoomClearedForALowerPriorityCountsAgainstTheGuarantee) {
  const int lab = queue("lab", 12);
  const int other = queue("other", 8);
  job({.name = "big", .queue = other}, {{{.gpus = 8}, node(8)}});
  job({.name = "small", .queue = other}, {{{.gpus = 1}, node(1)}});
  job({.name = "low", .queue = lab, .never_preempts = true}, {{{.gpus = 4}, node(4)}});
  job({.name = "steady", .queue = lab, .priority = 2}, {{{.gpus = 4}, node(4)}});
  job({.name = "middle", .queue = lab, .priority = 1}, {{{.gpus = 4}}});
  job({.name = "high", .queue = lab, .priority = 2}, {{{.gpus = 8}}});
  EXPECT_THAT(evictions(), ElementsAre("middle [low]"));
}

// Otherwise the plan is withdrawn, made again and taken again in each cycle.
TEST_F(CounterExample, AJobThatMayNotEvictDoesNotTakeOverAPlanBeforeItIsCarriedOut) {
  const int all = queue("default");
  job({.name = "low", .queue = all}, {{{.gpus = 8}, node(8)}});
  const int middle = job({.name = "middle", .queue = all, .priority = 1}, {{{.gpus = 8}}});
  const int high =
      job({.name = "high", .queue = all, .priority = 2, .never_preempts = true}, {{{.gpus = 8}}});
  World cluster = world();
  cluster.add(pod(middle));
  ASSERT_EQ(cluster.decide().evictions.size(), 1U);
  cluster.add(pod(high));
  EXPECT_THAT(cluster.decide().withdrawals, IsEmpty());
}

TEST_F(CounterExample, AGangDoesNotGoWholeWhileRoomIsClearedForAMember) {
  const int owner = queue("owner", 8);
  const int other = queue("other");
  const int leader = job({.name = "gang", .queue = other, .priority = 1},
                         {{{.gpus = 8}, node(8), true}, {{.gpus = 4}}});
  job({.name = "low", .queue = other}, {{{.gpus = 4}, node(4)}});
  const int taker = job({.name = "taker", .queue = owner}, {{{.gpus = 8}}});
  World cluster = world();
  cluster.add(pod(leader + 1));
  cluster.run();
  cluster.add(pod(taker));
  cluster.run();
  EXPECT_THAT(cluster.evicted(), ElementsAre("low"));
  cluster.remove("low");
  cluster.pass(10);
  EXPECT_THAT(cluster.evicted(), ElementsAre("low", "gang-0", "gang-1"));
}

TEST_F(CounterExample, AMemberOnALostNodeMakesNoOtherSpare) {
  const int all = queue("default");
  const int kept = node(8);
  job({.name = "gang", .queue = all, .minimum = 2},
      {{{.gpus = 4}, kept}, {{.gpus = 4}, kept}, {{.gpus = 4}, node(4)}});
  const int taker = job({.name = "taker", .queue = all, .priority = 1}, {{{.gpus = 4}}});
  World cluster = world();
  cluster.apply(NodeDeleted{"n1"});
  cluster.add(pod(taker));
  cluster.run();
  EXPECT_THAT(cluster.evicted(), ElementsAre("gang-0", "gang-1", "gang-2"));
}

TEST_F(CounterExample, PlanningAReservationRefundsNoBudget) {
  const int all = queue("default");
  scene().budgets = {{.allowed = 1}};
  for (const char* name : {"one", "two"})
    scene().pods[job({.name = name, .queue = all}, {{{.gpus = 8}, node(8)}})].budgets = {0};
  const int first = job({.name = "first", .queue = all, .priority = 1}, {{{.gpus = 8}}});
  const int second = job({.name = "second", .queue = all, .priority = 1}, {{{.gpus = 8}}});
  World cluster = world(5);
  cluster.add({pod(first), pod(second)});
  cluster.pass(100);
  EXPECT_EQ(cluster.evicted().size(), 1U);
  EXPECT_THAT(cluster.message("second"), ::testing::HasSubstr("reserve"));
}

TEST_F(CounterExample, AWorkerWithANominatedNodeDoesNotStartWithoutItsLeader) {
  node(4);
  const int leader = job({.name = "gang", .queue = queue("default")},
                         {{{.gpus = 8}, kWaits, true}, {{.gpus = 4}}});
  Pod worker = pod(leader + 1);
  worker.nominated_node = "n0";
  World cluster = world();
  cluster.add({pod(leader), worker});
  EXPECT_EQ(cluster.run(), 0);
}

}  // namespace
}  // namespace platoon::test
