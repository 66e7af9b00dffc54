// The laws of reservation.
#include "scheduler/teams.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

constexpr int kReserveAfter = 600;
constexpr const char* kHasReserved = "It has reserved nodes";

// A World starts at midnight on 2 January 1970.
auto starts_at(const std::string& clock) { return HasSubstr("start at 1970-01-02T" + clock); }

std::vector<Pod> plain_job(const std::string& name, int members, int gpus, int priority = 0) {
  return queued("", name, members, gpus, priority);
}

class Reserved : public testing::Test {
 protected:
  // The gang reserves n2, where 4 GPUs are free and the rest is expected to end first.
  void SetUp() override {
    world.add_nodes(2);
    world.add(lasting(2 * kHour, on({1}, plain_job("long", 1, 8))));
    world.add(lasting(kHour, on({2}, plain_job("blocker", 1, 4))));
    world.add(plain_job("gang", 1, 8));
    world.pass(kReserveAfter + 1);
    world.add(plain_job("small", 1, 4));
    ASSERT_EQ(world.run(), 0);
  }

  World world;
};

TEST_F(Reserved, TellsItsStartOnceAndOthersWhoHasTheRoom) {
  world.pass(kHour / 2);
  EXPECT_THAT(world.message("gang-0"), starts_at("01:00:00"));
  EXPECT_EQ(world.reason("gang-0"), "Unschedulable");
  EXPECT_THAT(world.message("small-0"), HasSubstr("The room is reserved for ml/gang"));
  world.remove("small");
  const int told = world.notices(Notice::Kind::kReserved);
  world.pass(kHour / 4);
  EXPECT_GE(told, 1);
  EXPECT_EQ(world.notices(Notice::Kind::kReserved), told);
}

TEST_F(Reserved, CountsItsIdleTime) {
  world.remove("small");
  const double left = world.scheduler().stats().idle_budget_gpu_seconds;
  EXPECT_NEAR(left, 0.015 * 16 * 7 * kDay, 10);
  world.pass(1000);
  EXPECT_NEAR(world.scheduler().stats().idle_gpu_seconds, 4 * 1000, 10);
  EXPECT_NEAR(world.scheduler().stats().idle_budget_gpu_seconds, left - (4 - 0.015 * 16) * 1000,
              10);
}

TEST_F(Reserved, GivesWayToAHigherPriority) {
  world.add(plain_job("urgent", 1, 4, 1));
  world.run();
  EXPECT_EQ(world.bound("urgent"), 1);
}

TEST_F(Reserved, LendsItsRoomOnlyToAJobThatEndsInTime) {
  world.add(lasting(kHour, plain_job("late", 1, 1)));
  world.add(lasting(kHour / 2, plain_job("early", 1, 1)));
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.bound("early"), 1);
}

TEST_F(Reserved, EvictsAGuestThatOverrunsOnceThatIsAllThatIsInTheWay) {
  world.add(lasting(60, plain_job("liar", 1, 4)));
  world.pass(kHour / 2);
  ASSERT_EQ(world.bound("liar"), 1);
  EXPECT_THAT(world.evicted(), IsEmpty());
  world.remove("blocker");
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("liar-0"));
  finish_evictions(world);
  EXPECT_EQ(world.bound("gang"), 1);
}

TEST_F(Reserved, LendsItsRoomToAPodThatAcceptsEviction) {
  Pod guest = make_pod("guest", 4);
  guest.accepts_eviction = true;
  world.add(guest);
  EXPECT_EQ(world.run(), 1);
  world.remove("blocker");
  world.run();
  EXPECT_THAT(world.evicted(), ElementsAre("guest"));
  finish_evictions(world);
  EXPECT_EQ(world.bound("gang"), 1);
}

TEST_F(Reserved, StartsElsewhereIfThatComesFreeFirst) {
  world.remove("long");
  EXPECT_EQ(world.run(), 2);
  EXPECT_EQ(world.node_of("gang-0"), "n1");
  EXPECT_EQ(world.node_of("small-0"), "n2");
}

TEST(Reservation, LapsesWhenNothingEndsAndDoesNotFormAgainOnTheSamePods) {
  World world;
  world.add_nodes(1);
  world.add(on({1}, plain_job("blocker", 1, 4)));
  world.add(plain_job("gang", 1, 8));
  world.pass(kReserveAfter + 1);
  world.add(plain_job("small", 1, 4));
  world.pass(6 * kHour - 10);
  EXPECT_EQ(world.bound("small"), 0);
  world.pass(20);
  EXPECT_EQ(world.bound("small"), 1);
  world.remove("small");
  world.pass(kDay);
  EXPECT_THAT(world.message("gang-0"), HasSubstr("A higher idleBudgetPercent"));
  world.pass(kDay);
  EXPECT_THAT(world.message("gang-0"), HasSubstr("no end is in sight for ml/blocker"));
}

// The budget is 20 GPU-hours, and the gang idles 7 GPUs. Were a lapse forgiven like a start, it
// could idle them again each day, on other jobs that do not end.
TEST(Reservation, RepaysWhatItHasIdledInVain) {
  const auto days_to_refill = [](int hours, bool blocker_ends) {
    World world(with_queues(
        "", fmt::format("{{name: Gang, args: {{reservationLapseSeconds: {}}}}}", hours * kHour)));
    world.add_nodes(1);
    world.add(on({1}, plain_job("blocker", 1, 1)));
    world.add(plain_job("gang", 1, 8));
    world.pass(kReserveAfter + 1);
    world.pass(hours * kHour - 10);
    EXPECT_THAT(world.message("gang-0"), HasSubstr(kHasReserved));
    if (blocker_ends) world.remove("blocker");
    world.pass(20);
    int days = 0;
    for (world.pass(kHour); world.scheduler().stats().idle_budget_gpu_seconds == 0; ++days)
      world.pass(kDay);
    return days;
  };
  EXPECT_EQ(days_to_refill(6, true), 1);
  EXPECT_EQ(days_to_refill(6, false), 8);
  EXPECT_EQ(days_to_refill(48, true), 1);
  EXPECT_EQ(days_to_refill(48, false), 21);
}

TEST(Reservation, TakesTheNodeThatEndsFirstAndNotTheEmptiest) {
  World world;
  world.add_nodes(2);
  world.add(lasting(kDay, on({1}, plain_job("slow", 1, 1))));
  world.add(lasting(kHour, on({2}, plain_job("quick", 1, 7))));
  world.add(plain_job("gang", 1, 8));
  world.pass(kReserveAfter + 1);
  world.add(plain_job("small", 1, 1));
  EXPECT_EQ(world.run(), 1);
  EXPECT_EQ(world.node_of("small-0"), "n1");
}

TEST(Reservation, ExpectsAnEndFromTheQueueFromLikeJobsOrFromTheAge) {
  const auto message_after = [](const std::string& settings, int gpus_of_past_job) {
    World world(with_queues("{name: default, " + settings + "}"));
    world.add_nodes(1);
    world.add(plain_job("past", 1, gpus_of_past_job));
    world.pass(2 * kHour);
    world.remove("past");
    world.add(plain_job("running", 1, 8));
    world.run();
    world.add(plain_job("gang", 1, 8));
    world.pass(kReserveAfter + 1);
    return world.message("gang-0");
  };
  EXPECT_THAT(message_after("defaultRuntime: 3h", 8), starts_at("05:00"));
  EXPECT_THAT(message_after("", 8), starts_at("04:00"));
  EXPECT_THAT(message_after("", 4), starts_at("02:20"));
}

TEST(Reservation, NobodyIdlesForAServiceOrAnOldJob) {
  for (const char* kind : {"ReplicaSet", "StatefulSet", "Job"}) {
    World world;
    world.add_nodes(1);
    Pod endless = make_pod("endless", 4);
    endless.controller = {kind, "owner", "owner"};
    world.add(endless);
    world.pass(kind == std::string("Job") ? 8 * kDay : 1);
    world.add(plain_job("gang", 1, 8));
    world.pass(kReserveAfter + 1);
    EXPECT_THAT(world.message("gang-0"),
                AllOf(HasSubstr("no end is in sight for ml/endless"), HasSubstr("maxRuntime")))
        << kind;
    world.add(plain_job("small", 1, 4));
    EXPECT_EQ(world.run(), 1) << kind;
  }
}

TEST(Reservation, AGangThatCanNeverFitBlocksNobody) {
  World world(with_queues("{name: default, limit: {nvidia.com/gpu: 24}}"));
  world.add_nodes(2);
  world.add(plain_job("wide", 3, 8));
  world.add(plain_job("tall", 1, 16));
  world.pass(2 * kDay);
  world.add(plain_job("small", 2, 4));
  EXPECT_EQ(world.run(), 2);
  EXPECT_THAT(world.message("wide-0"),
              HasSubstr("needs 24 nvidia.com/gpu, and the whole cluster has 16"));
  EXPECT_THAT(world.message("tall-0"), HasSubstr("the largest node has 8"));
}

TEST(Reservation, AboveItsFairShareAJobWaitsADayAndNeverPassesAGuarantee) {
  for (const int guaranteed : {0, 16}) {
    World world(with_queues("{name: a}, " + team("b", guaranteed, "reclaimable: false")));
    world.add_nodes(3);
    for (int node = 1; node <= 3; ++node)
      world.add(lasting(kDay + kHour, on({node}, queued("b", 'b' + std::to_string(node), 1, 8))));
    world.add(queued("a", "gang", 2, 8));
    world.pass(kDay - 10);
    EXPECT_THAT(world.message("gang-0"),
                HasSubstr(guaranteed == 0 ? "cannot reserve nodes before 1970-01-03T00:00"
                                          : "A higher guarantee for the queue a"));
    world.pass(kHour / 2 + 20);
    EXPECT_EQ(world.notices(Notice::Kind::kReserved), guaranteed == 0 ? 1 : 0);
  }
}

TEST(Reservation, NoneFormsWithoutABudget) {
  World world(with_queues("", "", "idleBudgetPercent: 0"));
  world.add_nodes(1);
  world.add(lasting(kHour, on({1}, plain_job("blocker", 1, 4))));
  world.add(plain_job("gang", 1, 8));
  world.pass(kHour / 2);
  EXPECT_THAT(world.message("gang-0"), HasSubstr("the budget of idle GPU time is spent"));
  world.add(plain_job("small", 1, 4));
  EXPECT_EQ(world.run(), 1);
}

TEST(Reservation, OneThatHasFormedOutlastsTheBudget) {
  World world(with_queues("{name: other, weight: 9}", "", "idleBudgetPercent: 0.1"));
  world.add_nodes(2);
  world.add(lasting(kReserveAfter + 60, on({1}, plain_job("blocker", 1, 1))));
  world.add(lasting(kDay, on({2}, queued("other", "long", 1, 8))));
  world.add(plain_job("first", 1, 8));
  world.pass(kHour);
  ASSERT_EQ(world.scheduler().stats().idle_budget_gpu_seconds, 0);
  world.add(queued("other", "second", 1, 8));
  world.add(plain_job("small", 1, 1));
  world.pass(kReserveAfter + 1);
  EXPECT_THAT(world.message("first-0"), HasSubstr(kHasReserved));
  EXPECT_THAT(world.message("second-0"), HasSubstr("budget of idle GPU time is spent"));
  EXPECT_EQ(world.bound("small"), 0);
}

TEST(Reservation, NoneFormsInAQueueBehindOneWhoseStartIsAGuess) {
  World world;
  world.add_nodes(2);
  fill(world, "", "undeclared", 1, 2);
  for (const char* name : {"first", "second"}) world.add(plain_job(name, 1, 8));
  world.pass(kReserveAfter + 1);
  EXPECT_THAT(world.message("second-0"), HasSubstr("have started: ml/first"));
  world.remove("undeclared1");
  world.run();
  EXPECT_THAT(world.message("second-0"), HasSubstr(kHasReserved));
}

TEST(Reservation, SeveralHaveTheirOwnStartsInTheOrderOfTheLine) {
  World world;
  world.add_nodes(2);
  world.add(lasting(2 * kHour, on({1}, plain_job("late", 1, 8))));
  world.add(lasting(kHour, on({2}, plain_job("soon", 1, 8))));
  for (const char* name : {"first", "second", "third"}) world.add(plain_job(name, 1, 8));
  world.pass(kReserveAfter + 1);
  EXPECT_THAT(world.message("first-0"), starts_at("01:00"));
  EXPECT_THAT(world.message("second-0"), starts_at("02:00"));
  EXPECT_THAT(world.message("third-0"), HasSubstr("have started: ml/first, ml/second"));
  world.remove("late");
  world.run();
  EXPECT_EQ(world.node_of("first-0"), "n1");
}

// Each short job is safe for its whole life, and the long one would outlast them all.
TEST(Reservation, YoungBorrowersDoNotTakeTurnsAtKeepingAGuaranteeOut) {
  for (const int guaranteed : {0, 2}) {
    World world(with_queues(team("owner", 8) + team("guest", guaranteed, "minRuntime: 2h")));
    world.add_nodes(1);
    world.add(make_node("small", guaranteed));
    world.add(lasting(30 * kDay, queued("guest", "long", 1, 4)));
    int waited = 0;
    for (int step = 0; step < 48 && world.bound("own") == 0; ++step) {
      if (step == 6) world.add(queued("owner", "own", 1, 8));
      if (step > 6) waited += kHour / 2;
      if (step >= 2) world.remove(fmt::format("short{}-", step - 2));
      world.add(lasting(kHour, queued("guest", fmt::format("short{}", step), 1, 2)));
      world.pass(kHour / 2);
      finish_evictions(world);
    }
    EXPECT_LE(waited, 2 * kHour) << guaranteed;
  }
}

TEST(Reservation, AGuaranteeExpectsToStartOnceItMayReclaimAndLendsOnlyUntilThen) {
  World world(with_queues(team("owner", 8) + "{name: guest, minRuntime: 2h}"));
  world.add_nodes(1);
  world.add(lasting(kDay, queued("guest", "long", 1, 4)));
  world.pass(kHour);
  world.add(queued("owner", "own", 1, 8));
  world.pass(kReserveAfter + 1);
  EXPECT_THAT(world.message("own-0"), starts_at("02:00:00"));
  world.add(lasting(kHour, queued("guest", "late", 1, 4)));
  world.pass(kHour - kReserveAfter);
  EXPECT_THAT(world.evicted(), ElementsAre("long-0"));
  finish_evictions(world);
  EXPECT_EQ(world.bound("own"), 1);
}

TEST(Reservation, AJobBehindAnEndlessOneOfItsOwnQueueIsNotToldOfTheFairShare) {
  World world(with_queues("{name: a}"));
  world.add_nodes(1);
  world.add(queued("a", "endless", 1, 8));
  world.pass(8 * kDay);
  world.add(queued("a", "next", 1, 8));
  world.pass(kReserveAfter + 1);
  EXPECT_THAT(world.message("next-0"), HasSubstr("no end is in sight for ml/endless"));
}

}  // namespace
}  // namespace platoon::test
