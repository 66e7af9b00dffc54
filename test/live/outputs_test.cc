// The parts of the daemon that turn plans into writes and metrics. They need no server.
#include "live/announcer.h"
#include "live/evictor.h"
#include "live/group_statuses.h"
#include "live/list_progress.h"
#include "live/mailbox.h"
#include "live/metrics.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

using Names = std::vector<std::string>;

class Withdrawal : public testing::Test {
 protected:
  // The plan 1: the gang of g0 and g1 goes whole, e0 and e1 are spare members of another.
  Withdrawal() {
    Eviction eviction{.id = 1};
    for (const std::string name : {"g0", "e0", "g1", "e1"}) {
      eviction.victims.push_back(
          {{.uid = name, .group = name.substr(0, 1)}, "n1", name.starts_with('g')});
    }
    evictor.add(eviction);
  }

  void answer(const std::vector<EvictionWrite>& writes) {
    for (const EvictionWrite& write : writes)
      EXPECT_THAT(evictor.finish(write, {write, 201}, now), IsEmpty());
  }

  // Passes the dry run, and sends the first `count` in earnest.
  std::vector<EvictionWrite> send(int count) {
    answer(evictor.next(count, now));
    return evictor.next(count, now);
  }

  Names withdraw(uint64_t plan = 1) {
    Names spared;
    for (const EvictionFailed& victim : evictor.withdraw(plan)) {
      EXPECT_FALSE(victim.is_at_fault);
      spared.push_back(victim.uid);
    }
    return spared;
  }

  Names sent_later() {
    Names sent;
    for (const EvictionWrite& write : evictor.next(100, now + std::chrono::minutes(2)))
      sent.push_back(write.victim.pod.uid);
    return sent;
  }

  Evictor evictor;
  Time now;
};

TEST_F(Withdrawal, DuringTheDryRunAllStay) {
  const std::vector<EvictionWrite> trials = evictor.next(100, now);
  ASSERT_THAT(trials, SizeIs(4));
  EXPECT_THAT(withdraw(), ElementsAre("g0", "e0", "g1", "e1"));
  answer(trials);
  EXPECT_THAT(sent_later(), IsEmpty());
}

TEST_F(Withdrawal, AGangThatHasLostAMemberStillGoesWhole) {
  const std::vector<EvictionWrite> sent = send(2);
  EXPECT_THAT(withdraw(), ElementsAre("e1"));
  answer(sent);
  EXPECT_THAT(sent_later(), ElementsAre("g1"));
}

TEST_F(Withdrawal, OneWhoseOutcomeIsUnknownIsSentAgain) {
  const std::vector<EvictionWrite> sent = send(3);
  answer({sent.at(0), sent.at(2)});
  evictor.finish(sent.at(1), {sent.at(1), 0}, now);
  EXPECT_THAT(withdraw(), ElementsAre("e1"));
  EXPECT_THAT(sent_later(), ElementsAre("e0"));
}

TEST_F(Withdrawal, OtherPlansGoOn) {
  evictor.add({.victims = {{{.uid = "other"}}}, .id = 2});
  answer(evictor.next(100, now));
  EXPECT_THAT(withdraw(3), IsEmpty());
  EXPECT_THAT(withdraw(), SizeIs(4));
  EXPECT_THAT(withdraw(), IsEmpty());
  EXPECT_THAT(sent_later(), ElementsAre("other"));
}

class Resending : public Withdrawal {
 protected:
  // Runs the plan to its end, or for an hour. Returns the victims that are blamed.
  Names run(const std::function<Outcome(const EvictionWrite&)>& server) {
    Names blamed;
    for (const Time end = now + std::chrono::hours(1); now < end;) {
      const std::vector<EvictionWrite> writes = evictor.next(100, now);
      if (writes.empty() && !evictor.wake_at()) break;
      if (writes.empty()) now = evictor.wake_at().value_or(end);
      for (const EvictionWrite& write : writes) {
        const Outcome outcome = server(write);
        if (outcome.ok() && !write.is_dry_run) evicted.insert(write.victim.pod.uid);
        for (const EvictionFailed& victim : evictor.finish(write, outcome, now)) {
          if (victim.is_at_fault) blamed.push_back(victim.uid);
        }
      }
    }
    return blamed;
  }

  std::set<std::string> evicted;
};

TEST_F(Resending, NoStatusAloneIsAVerdict) {
  for (const int status : {0, 400, 401, 403, 404, 408, 409, 410, 422, 429, 500, 502, 503, 504}) {
    evictor.add({.victims = {{{.uid = std::to_string(status)}}}, .id = 10U + status});
  }
  EXPECT_THAT(run([](const EvictionWrite& write) {
                const int status = std::atoi(write.victim.pod.uid.c_str());
                return Outcome{write, write.failures < 4 ? status : 201};
              }),
              IsEmpty());
  EXPECT_THAT(evicted, SizeIs(18));
}

TEST_F(Resending, AnOutageOrThrottlingSparesNobodyHoweverLong) {
  Dice dice(1);
  EXPECT_THAT(run([&](const EvictionWrite& write) {
                const int status = dice.pick({0, 401, 403, 429, 500, 503, 504});
                return Outcome{write, write.failures < 500 ? status : 201, "",
                               status == 403 || status == 500};
              }),
              IsEmpty());
  EXPECT_THAT(evicted, SizeIs(4));
}

TEST_F(Resending, ABudgetsNoEndsThePlanAtOnce) {
  const Time start = now;
  EXPECT_THAT(run([](const EvictionWrite& write) {
                return Outcome{write, write.victim.pod.uid == "e0" ? 429 : 201,
                               "the pod's disruption budget"};
              }),
              ElementsAre("e0"));
  EXPECT_EQ(now, start);
  EXPECT_THAT(evicted, IsEmpty());
}

TEST_F(Resending, AConflictOrAFaultThatLastsEndsThePlan) {
  EXPECT_THAT(run([](const EvictionWrite& write) {
                const std::string& uid = write.victim.pod.uid;
                return Outcome{write, uid == "g0" ? 409 : uid == "e1" ? 500 : 201};
              }),
              ElementsAre("g0", "e1"));
  EXPECT_THAT(evicted, IsEmpty());
}

TEST(ListProgress, ANewLeaderNeedsFreshClaimsButNotFreshGroups) {
  ListProgress lists;
  for (const ObjectKind* kind : {static_cast<const ObjectKind*>(nullptr),
                                 find_kind("ResourceClaim", ""), find_kind("PodGroup", "")}) {
    const size_t source = lists.add(kind);
    lists.synced(source, 0);
    lists.want(source, 1);
  }
  const auto told = [&](int seconds) {
    std::string text = "waits";
    if (const auto changes = lists.check(Time() + std::chrono::seconds(seconds))) {
      text.clear();
      for (const ObjectChange& change : *changes) text += (change.object ? '+' : '-') + change.key;
    }
    return text;
  };
  EXPECT_EQ(told(100), "waits");
  lists.synced(0, 1);
  EXPECT_EQ(told(200), "waits");
  EXPECT_EQ(told(210), "+resourceclaims.resource.k8s.io");
  EXPECT_EQ(told(211), "");
  lists.synced(1, 1);
  EXPECT_EQ(told(212), "-resourceclaims.resource.k8s.io");
}

TEST(Standby, ForgetsGroupsThatAreGone) {
  GroupStatuses statuses({"platoon"}, false);
  statuses.observe({ObjectChange::of("stays", PodGroup())});
  for (int i = 0; i < 1000; ++i) {
    statuses.observe({ObjectChange::of(std::to_string(i), PodGroup())});
    statuses.observe({ObjectChange{PodGroup::kKind, std::to_string(i)}});
    statuses.idle();
  }
  EXPECT_GE(statuses.size(), 1);
  EXPECT_LT(statuses.size(), 100);
}

TEST(Mailbox, HandsOutAStormInOrderAndInPortions) {
  Mailbox<int> mailbox;
  for (int i = 0; i < 5; ++i) mailbox.post_quietly(i);
  EXPECT_THAT(mailbox.take(3, {}), ElementsAre(0, 1, 2));
  EXPECT_THAT(mailbox.take(3, {}), ElementsAre(3, 4));
}

TEST(Notices, AReservationIsANormalEventAndABadQueueIsNone) {
  Announcer announcer;
  announcer.tell({Notice::Kind::kQueueMisconfigured, {}, "", "The queue is bad"}, {});
  announcer.tell({Notice::Kind::kReserved, {"uid", "ml", "p"}, "", "It starts by noon"}, {});
  const EventWrite event = announcer.next().value_or(EventWrite());
  EXPECT_EQ(event.regarding.name, "p");
  EXPECT_EQ(event.reason, "Reserved");
  EXPECT_FALSE(event.is_warning);
  EXPECT_FALSE(announcer.next());
}

TEST(Metrics, ShowTheIdleBudgetAndFairShares) {
  Metrics metrics;
  Stats stats{.idle_gpu_seconds = 30,
              .idle_budget_gpu_seconds = 70,
              .queues = {{.spec = {"q"}, .fair_share_gpus = 2.5}}};
  metrics.set_stats(stats);
  stats.idle_gpu_seconds = 45;
  stats.given_up["victims"] = 3;
  metrics.set_stats(stats);
  EXPECT_THAT(metrics.text(),
              AllOf(HasSubstr("\nplatoon_reservation_idle_gpu_seconds_total 45\n"),
                    HasSubstr("\nplatoon_searches_given_up_total{search=\"victims\"} 3\n"),
                    HasSubstr("\nplatoon_reservation_idle_budget_gpu_seconds 70\n"),
                    HasSubstr("\nplatoon_queue_fair_share_gpus{queue=\"q\"} 2.5\n")));
  metrics.set_stats({});
  EXPECT_THAT(metrics.text(), AllOf(HasSubstr("\nplatoon_reservation_idle_gpu_seconds_total 45\n"),
                                    Not(HasSubstr("queue=\"q\""))));
}

}  // namespace
}  // namespace platoon::test
