#include "room/moving_world.h"

namespace platoon::test {
namespace {

constexpr const char* kProvisioning = "{name: Provisioning, args: {className: atomic}}";

class Provisioning : public MovingWorld {
 protected:
  using State = RequestStatus::State;

  Provisioning() { world = World(with_queues("", kProvisioning)); }

  // The gangs that have a request.
  std::vector<std::string> run() {
    for (int cycles = 0; cycles < 3; ++cycles) {
      const Plan plan = world.decide();
      if (plan.node_demand) demand = *plan.node_demand;
      world.cluster().carry_out(plan);
    }
    std::vector<std::string> gangs;
    gangs.reserve(demand.requests.size());
    for (const NodeRequest& request : demand.requests) gangs.push_back(request.gang);
    return gangs;
  }
  void answer(size_t request, State state) {
    world.add(ObjectChange::of(demand.requests.at(request).id, RequestStatus{state, in(0)}));
    run();
  }
  void arrive(Node node) {
    world.advance(1);
    node.created = in(0);
    world.add(std::move(node));
    run();
  }

  NodeDemand demand;
};

TEST_F(Provisioning, OnlyACompleteGangThatDoesNotFitHasARequest) {
  world.add_nodes(1);
  world.add(make_gang("fits", 2, 2));
  world.add(make_gang("short", 3, 8).at(0));
  world.add(make_pod("lone", 8));
  for (const Pod& pod : make_gang("kueue", 2, 8))
    world.add(annotated(pod, kConsumesRequest, "other"));
  std::vector<Pod> pods = make_gang("g", 3, 8);
  pods[0].demand = make_pod("launcher", 0, 1).demand;
  world.add(pods);
  ASSERT_THAT(run(), ElementsAre("g"));
  EXPECT_THAT(demand.requests[0].sets,
              ElementsAre(NodeRequest::PodSet{"g-0", 1}, NodeRequest::PodSet{"g-1", 2}));
  EXPECT_EQ(world.reason("g-1"), "WaitingForNodes");
  EXPECT_EQ(world.reason("lone"), "Unschedulable");
  world.remove("g-2");
  EXPECT_THAT(run(), ElementsAre("g"));
  world.advance(61);
  EXPECT_THAT(run(), IsEmpty());
}

TEST_F(Provisioning, NoPodOfTheGangIsEverSaidToBeUnschedulable) {
  world.add(make_gang("a", 2, 8));
  world.add(make_gang("b", 2, 8));
  const Plan plan = world.decide();
  ASSERT_THAT(plan.waits, SizeIs(4));
  for (const Wait& wait : plan.waits) EXPECT_EQ(wait.status.reason, WaitReason::kWaitingForNodes);
}

TEST_F(Provisioning, TheRequestsOfAQueueTogetherKeepItsLimit) {
  world = World(with_queues("{name: q, limit: {nvidia.com/gpu: 40}}", kProvisioning));
  for (const char* name : {"a", "b", "c"}) world.add(queued("q", name, 2, 8));
  world.add(queued("q", "huge", 6, 8));
  EXPECT_THAT(run(), ElementsAre("a", "b"));
  EXPECT_EQ(world.reason("c-0"), "WaitingForQuota");
  world.remove("a");
  EXPECT_THAT(run(), ElementsAre("b", "c"));
}

TEST_F(Provisioning, NodesAreHeldAsTheyArriveAndTheGangBindsWhateverTheRequestSays) {
  world.add(make_gang("g", 3, 8));
  world.add(make_pod("other", 8));
  run();
  answer(0, State::kPending);
  arrive(make_node("n1"));
  arrive(make_node("n2"));
  EXPECT_THAT(demand.held_nodes, ElementsAre("n1", "n2"));
  EXPECT_THAT(world.message("other"), HasSubstr("kept for ml/g, which waits for more nodes"));
  world.restart();
  EXPECT_THAT(run(), ElementsAre("g"));
  arrive(make_node("n3"));
  EXPECT_EQ(world.bound("g"), 3);
  EXPECT_EQ(demand, NodeDemand());
}

TEST_F(Provisioning, TwoGangsWhoseNodesComeInTurnsEachGetTheirRack) {
  const Labels marks = {{std::string(marks::kRequiredTopology), kRack}};
  world.add(make_gang("a", 3, 8, marks));
  world.add(make_gang("b", 3, 8, marks));
  run();
  EXPECT_THAT(demand.requests.at(0).shared_labels, ElementsAre(kRack));
  answer(1, State::kProvisioned);
  answer(0, State::kProvisioned);
  for (int i = 0; i < 6; ++i) {
    arrive(racked_node('n' + std::to_string(i), "b", i % 2 == 0 ? "r0" : "r1"));
    if (i == 3) {
      EXPECT_THAT(demand.held_nodes, SizeIs(4));
    }
  }
  EXPECT_EQ(world.bound("a") + world.bound("b"), 6);
}

TEST_F(Provisioning, TheNodesGoToTheGangWhoseRequestIsGrantedEvenIfThatIsHeardLate) {
  for (const int members : {2, 3}) {
    for (int before = 0; before < 2; ++before) {
      world = World(with_queues("", kProvisioning));
      world.add(make_gang("a", members, 8));
      world.add(make_gang("b", 2, 8));
      run();
      answer(0, State::kPending);
      answer(1, State::kPending);
      if (before > 0) arrive(make_node("n1"));
      answer(1, State::kProvisioned);
      if (before == 0) arrive(make_node("n1"));
      arrive(make_node("n2"));
      EXPECT_EQ(world.bound("b"), 2) << members << ' ' << before;
    }
  }
}

TEST_F(Provisioning, ANodeThatMayHaveBeenBoughtForAnotherPodGoesToThat) {
  for (const auto& [state, is_older, gets_it] : {std::tuple(State::kPending, true, true),
                                                 {State::kDelayed, false, true},
                                                 {State::kProvisioned, true, false}}) {
    world = World(with_queues("", kProvisioning));
    world.add(make_gang("g", 3, 8));
    world.add(aged(make_pod("lone", 8), is_older ? 60 : -1));
    run();
    answer(0, state);
    arrive(make_node("n1"));
    EXPECT_EQ(world.bound("lone"), gets_it ? 1 : 0) << static_cast<int>(state);
  }
}

TEST_F(Provisioning, AGangKeepsItsNodesWhileAMemberIsReplacedOrAHigherPriorityTakesOne) {
  world.add(make_gang("g", 4, 8));
  world.add(make_pod("other", 8));
  run();
  answer(0, State::kProvisioned);
  for (const char* name : {"n1", "n2", "n3"}) arrive(make_node(name));
  const std::vector<Pod> next = tear_down("g-0");
  world.pass(30);
  world.add(next);
  world.add(urgent(make_pod("urgent", 8)));
  EXPECT_THAT(run(), ElementsAre("g"));
  EXPECT_EQ(world.bound("urgent"), 1);
  EXPECT_EQ(world.bound("other"), 0);
  EXPECT_THAT(demand.held_nodes, SizeIs(2));
}

TEST_F(Provisioning, RoomThatWasFreeIsHeldOnlyOnceTheAutoscalerCountsOnIt) {
  arrive(make_node("old"));
  world.advance(60);
  world.add(make_gang("g", 2, 8));
  run();
  answer(0, State::kPending);
  EXPECT_THAT(demand.held_nodes, IsEmpty());
  answer(0, State::kProvisioned);
  EXPECT_THAT(demand.held_nodes, ElementsAre("old"));
}

TEST_F(Provisioning, NodesAreLetGoAfterAFailureOrAStandstill) {
  for (const bool fails : {true, false}) {
    world = World(with_queues("", kProvisioning));
    world.add(make_gang("g", 3, 8));
    run();
    answer(0, State::kProvisioned);
    arrive(make_node("n1"));
    world.add(make_pod("other", 8));
    world.pass(1700);
    EXPECT_EQ(world.bound("other"), 0);
    if (fails) answer(0, State::kFailed);
    world.pass(fails ? 1 : 110);
    EXPECT_EQ(world.bound("other"), 1) << fails;
  }
}

TEST_F(Provisioning, WhereNoRequestCanBeMadeThePodsAskAndTheNodesAreStillHeld) {
  world.add(make_gang("g", 2, 8));
  run();
  answer(0, State::kRefused);
  EXPECT_EQ(world.reason("g-0"), "Unschedulable");
  arrive(make_node("n1"));
  EXPECT_THAT(demand.held_nodes, ElementsAre("n1"));
}

TEST_F(Provisioning, IsOffWithoutAClass) {
  world = World();
  world.add(make_gang("g", 2, 8));
  EXPECT_EQ(world.decide().node_demand, nullptr);
  EXPECT_EQ(world.reason("g-0"), "Unschedulable");
}

}  // namespace
}  // namespace platoon::test
