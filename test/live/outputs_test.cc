// The parts of the daemon that turn plans into writes and metrics. They need no server.
#include "live/announcer.h"
#include "live/evictor.h"
#include "live/metrics.h"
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
  metrics.set_stats(stats);
  EXPECT_THAT(metrics.text(),
              AllOf(HasSubstr("\nplatoon_reservation_idle_gpu_seconds_total 45\n"),
                    HasSubstr("\nplatoon_reservation_idle_budget_gpu_seconds 70\n"),
                    HasSubstr("\nplatoon_queue_fair_share_gpus{queue=\"q\"} 2.5\n")));
  metrics.set_stats({});
  EXPECT_THAT(metrics.text(), AllOf(HasSubstr("\nplatoon_reservation_idle_gpu_seconds_total 45\n"),
                                    Not(HasSubstr("queue=\"q\""))));
}

}  // namespace
}  // namespace platoon::test
