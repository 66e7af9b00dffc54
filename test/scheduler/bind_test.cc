#include "cluster/world.h"
#include "model/marks.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

class FailedBind : public testing::Test {
 protected:
  // Three of four members are bound, and a lone pod would like the fourth node.
  void SetUp() override {
    world.add_nodes(4);
    world.add(make_gang("g", 4, 8));
    world.add(make_pod("lone", 8));
    const Plan plan = world.decide();
    ASSERT_THAT(plan.binds, SizeIs(4));
    for (int i = 0; i < 3; ++i) world.confirm(plan.binds[i]);
    last = plan.binds[3];
  }

  World world;
  Bind last;
};

TEST_F(FailedBind, WithAnUnknownOutcomeIsSentAgainToTheSameNode) {
  for (const int pause : {1, 2}) {
    world.apply(BindFailed{last.pod.uid, false, "HTTP 500"});
    EXPECT_EQ(world.run(), 0);
    EXPECT_EQ(world.reason("g-3"), "SchedulerError");
    world.advance(pause);
    const Plan plan = world.decide();
    ASSERT_THAT(plan.binds, SizeIs(1));
    EXPECT_EQ(plan.binds[0].pod.name, "g-3");
    EXPECT_EQ(plan.binds[0].node, last.node);
  }
}

TEST_F(FailedBind, ThatTookEffectIsNotSentAgain) {
  world.apply(BindFailed{last.pod.uid, false, "timeout"});
  EXPECT_EQ(world.run(), 0);
  world.confirm(last);
  world.advance(60);
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.reason("g-3"), "");
}

TEST_F(FailedBind, ThatWasRefusedKeepsItsSeatAndCarriesTheError) {
  world.apply(BindFailed{last.pod.uid, true, "the webhook said no"});
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("g-3"), HasSubstr("the webhook said no"));
  world.advance(1);
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.bound("g-"), 4);
}

TEST(HalfBoundGang, IsCompletedAfterARestartBeforeAnOlderGang) {
  World world;
  world.add_nodes(4);
  world.add(PodGroup{.uid = "b", .ns = "ml", .name = "b", .min_members = 2});
  world.add(make_gang("a", 4, 8));
  const Plan plan = world.decide();
  for (int i = 0; i < 2; ++i) world.confirm(plan.binds.at(i));
  for (const Pod& pod : make_gang("b", 2, 8))
    world.add(labelled(pod, "scheduling.x-k8s.io/pod-group", "b"));
  world.restart();
  EXPECT_EQ(world.run(), 2);
  EXPECT_EQ(world.bound("a-"), 4);
}

class Turnstile final : public PermitPlugin {
 public:
  explicit Turnstile(const bool& is_open) : is_open_(is_open) {}
  Verdict permit(std::span<const Seat> seats, Time /*now*/) const override {
    return is_open_ || seats.size() == 1 ? Verdict::allow() : Verdict::wait("it is shut");
  }

 private:
  const bool& is_open_;
};

class Permit : public testing::Test {
 protected:
  void SetUp() override {
    SchedulerOptions options = options_from(
        "profiles: [{pluginConfig: [{name: Gang, args: {permitWaitingTimeSeconds: 30}}]}]");
    options.profiles[0].add(std::make_unique<Turnstile>(is_open));
    world = std::make_unique<World>(std::move(options));
    world->add_nodes(2);
    world->add(make_gang("g", 2, 8));
    world->add(make_pod("lone", 8));
    ASSERT_EQ(world->run(), 0);
    ASSERT_EQ(world->reason("g-0"), "WaitingForPermit");
  }

  bool is_open = false;
  std::unique_ptr<World> world;
};

TEST_F(Permit, HoldsTheSeatsUntilItAllows) {
  world->advance(29);
  EXPECT_EQ(world->run(), 0);
  is_open = true;
  EXPECT_EQ(world->run(), 2);
  EXPECT_EQ(world->bound("g-"), 2);
}

TEST_F(Permit, GivesUpTheSeatsAtTheDeadline) {
  world->advance(30);
  EXPECT_EQ(world->run(), 1);
  EXPECT_EQ(world->bound("lone"), 1);
  EXPECT_THAT(world->message("g-0"), HasSubstr("timed out: it is shut"));
}

TEST_F(Permit, ChecksTheSeatsAgainBeforeBinding) {
  world->add(bound_pod("intruder", "n1", 1));
  is_open = true;
  world->run();
  EXPECT_EQ(world->bound("g-"), 0);
}

TEST(PermitAndQuota, AProtectedGangDoesNotStartOnceItsSeatsAreAnotherQueuesGuarantee) {
  bool is_open = false;
  SchedulerOptions options = options_from(
      "profiles: [{pluginConfig: [{name: Queues, args: {queues: [{name: a, guaranteed: "
      "{nvidia.com/gpu: 8}}]}}]}]");
  options.profiles[0].add(std::make_unique<Turnstile>(is_open));
  World world(std::move(options));
  world.add_nodes(2);
  world.add(make_gang("g", 2, 4, Labels().with(marks::kDoNotPreempt, "true")));
  world.run();
  ASSERT_EQ(world.reason("g-0"), "WaitingForPermit");
  world.apply(NodeDeleted{"n2"});
  is_open = true;
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.reason("g-0"), "WaitingForQuota");
}

}  // namespace
}  // namespace platoon::test
