// The engine's own mechanisms: transactions, snapshots, eviction plans and diagnoses.

#include "cluster/world.h"
#include "scheduler/diagnosis/wording.h"
#include "scheduler/state/transaction.h"
#include "support/dice.h"
#include "support/matchers.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

// Counts the pods on nodes, and may forget to count one down.
class PodCounter final : public ReservePlugin {
 public:
  explicit PodCounter(bool leaks) : leaks_(leaks) {}

  void reserve(const Pod& /*pod*/, const NodeState& /*node*/) override { ++pods_; }
  void unreserve(const Pod& /*pod*/, const NodeState& /*node*/) override {
    pods_ -= leaks_ ? 0 : 1;
  }
  uint64_t checksum() const override { return pods_; }

 private:
  bool leaks_;
  uint64_t pods_ = 0;
};

void try_a_gang_that_is_rolled_back(bool leaks) {
  SchedulerOptions options = options_from();
  options.profiles[0].add(std::make_unique<PodCounter>(leaks));
  World world(std::move(options));
  world.add_nodes(1);
  // Each fits by itself, so the first is seated and taken back.
  std::vector<Pod> gang = {in_gang(make_pod("a", 1, 40), "gang", 2),
                           in_gang(make_pod("b", 2, 40), "gang", 2)};
  world.add(gang);
  EXPECT_EQ(world.run(), 0);
}

TEST(InvariantsDeathTest, CatchATallyThatARollbackDoesNotRestore) {
  try_a_gang_that_is_rolled_back(false);
  EXPECT_DEATH(try_a_gang_that_is_rolled_back(true), "left_no_trace");
}

TEST(Transaction, RollsBackAnyChangesToAnySavepoint) {
  for (int seed = 0; seed < 50; ++seed) {
    Dice dice(seed);
    const SchedulerOptions options = options_from();
    ClusterState state(options, [](const TrackedPod& /*pod*/) { return nullptr; });
    state.budgets.observe(ObjectChange::of("ml/all", DisruptionBudget{LabelSelector(), 100}));
    for (const char* name : {"n0", "n1", "n2"}) state.cluster.set_node(make_node(name));
    std::vector<const TrackedPod*> pods;
    for (int i = 0; i < 12; ++i) {
      const std::string name = 'p' + std::to_string(i);
      state.pods.set_pod(i < 6 ? bound_pod(name, 'n' + std::to_string(i % 3), 2)
                               : make_pod(name, 1));
      pods.push_back(state.pods.find(name));
    }
    Group owner{.key = "owner"};
    Hold& hold = state.holds.add(owner, kSeatsHold, {}, {{{pods[0], 1}}});
    const auto checksum = [&] {
      return std::pair(state.cluster.checksum(), state.budgets.checksum());
    };

    const auto before = checksum();
    {
      Transaction transaction(state);
      std::vector<std::pair<Transaction::Savepoint, std::pair<uint64_t, uint64_t>>> marks;
      for (const TrackedPod* pod : pods) {
        marks.emplace_back(transaction.savepoint(), checksum());
        if (dice.chance(20)) transaction.lift(hold);
        if (pod->node == kNoNode) {
          transaction.place(*pod, dice.roll(0, 2));
        } else if (dice.chance(50)) {
          transaction.evict(*pod);
        } else {
          transaction.remove(*pod);
        }
        ASSERT_NE(checksum(), marks.back().second);
        if (!dice.chance(30)) continue;
        marks.resize(dice.roll(1, static_cast<int>(marks.size())));
        transaction.roll_back_to(marks.back().first);
        ASSERT_EQ(checksum(), marks.back().second) << seed;
      }
    }
    EXPECT_EQ(checksum(), before) << seed;
    EXPECT_EQ(state.cluster.audit(), "");
  }
}

std::vector<std::string> decisions_of(const Plan& plan) {
  std::vector<std::string> decisions;
  decisions.reserve(plan.binds.size());
  for (const Bind& bind : plan.binds) decisions.push_back(bind.pod.name + " to " + bind.node);
  for (const Eviction& eviction : plan.evictions) {
    for (const Victim& victim : eviction.victims) decisions.push_back("evict " + victim.pod.name);
  }
  return decisions;
}

// Plays the same random history to an engine and, from halfway, to one seeded from its snapshot.
class Twins {
 public:
  explicit Twins(int seed) : dice_(seed) {
    engines_.push_back(std::make_unique<Scheduler>(options_from(kConfig)));
    for (const char* name : {"n1", "n2", "n3"}) apply(make_node(name));
  }

  void split() {
    const auto snapshot = engines_[0]->snapshot();
    engines_.push_back(std::make_unique<Scheduler>(options_from(kConfig), *snapshot));
  }

  // Returns each engine's decisions.
  std::vector<std::vector<std::string>> step() {
    now_ += std::chrono::seconds(dice_.pick({1, 100, 400}));
    if (dice_.chance(60) || pods_.empty()) {
      submit();
    } else {
      const auto gone = std::next(pods_.begin(), dice_.roll(0, static_cast<int>(pods_.size()) - 1));
      apply(PodDeleted{gone->first});
      pods_.erase(gone);
    }
    std::vector<std::vector<std::string>> decisions;
    Plan plan;
    for (const auto& engine : engines_) {
      plan = engine->cycle(now_);
      decisions.push_back(decisions_of(plan));
    }
    for (const Bind& bind : plan.binds) {
      Pod& pod = pods_.at(bind.pod.uid);
      pod.node_name = bind.node;
      pod.started = now_;
      apply(pod);
    }
    for (const Eviction& eviction : plan.evictions) {
      for (const Victim& victim : eviction.victims) {
        apply(PodDeleted{victim.pod.uid});
        pods_.erase(victim.pod.uid);
      }
    }
    return decisions;
  }

  int holds() const {
    int sum = 0;
    for (const auto& [kind, count] : engines_[0]->stats().holds) sum += count;
    return sum;
  }

 private:
  static constexpr const char* kConfig =
      "profiles: [{pluginConfig: [{name: Queues, args: {queues: [{name: a}, {name: b}]}}]}]";

  void apply(const Event& event) {
    for (const auto& engine : engines_) engine->apply(event);
  }

  void submit() {
    const std::string queue = dice_.pick({"a", "b"});
    const int priority = dice_.pick({0, 0, 0, 1});
    for (Pod& pod :
         make_gang('j' + std::to_string(++jobs_), dice_.pick({1, 1, 2}), dice_.pick({2, 4, 8}))) {
      pod.queue = queue;
      pod.priority = priority;
      pod.created = now_;
      apply(pods_[pod.uid] = pod);
    }
  }

  Dice dice_;
  std::vector<std::unique_ptr<Scheduler>> engines_;
  std::map<std::string, Pod> pods_;
  Time now_ = Time(std::chrono::hours(24));
  int jobs_ = 0;
};

TEST(Snapshot, SeedsAnEngineThatDecidesTheSame) {
  int holds = 0;
  size_t compared = 0;
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 100); ++seed) {
    Twins twins(seed);
    for (int i = 0; i < 20; ++i) twins.step();
    holds += twins.holds();
    twins.split();
    for (int i = 0; i < 20; ++i) {
      const auto decisions = twins.step();
      ASSERT_EQ(decisions[0], decisions[1]) << "seed " << seed << ", step " << i;
      compared += decisions[0].size();
    }
  }
  EXPECT_GT(holds, 5);
  EXPECT_GT(compared, 50);
}

TEST(EvictionPlan, IsWithdrawnWhenItsJobGoesOrFitsElsewhere) {
  for (const bool goes : {true, false}) {
    World world;
    world.add_nodes(1);
    world.add(make_pod("low", 8));
    world.run();
    Pod urgent = make_pod("urgent", 8);
    urgent.priority = 10;
    world.add(urgent);
    const Plan first = world.decide();
    ASSERT_EQ(first.evictions.size(), 1);
    EXPECT_THAT(world.decide().withdrawals, testing::IsEmpty());
    if (goes) {
      world.remove("urgent");
    } else {
      world.add(make_node("n2"));
    }
    EXPECT_THAT(world.decide().withdrawals, testing::ElementsAre(first.evictions[0].id));
  }
}

TEST(EvictionPlan, IsDoneOnceItsVictimsAreSeenToGo) {
  World world;
  world.add_nodes(1);
  world.add(make_pod("low", 8));
  world.run();
  Pod urgent = make_pod("urgent", 8);
  urgent.priority = 10;
  world.add(urgent);
  world.run();
  ASSERT_THAT(world.evicted(), testing::ElementsAre("low"));
  world.remove("urgent");
  EXPECT_THAT(world.decide().withdrawals, testing::IsEmpty());
}

TEST(Diagnosis, HasTheFiguresOfItsMessageAndAGistWithoutThem) {
  World world;
  world.add_nodes(1);
  world.add(make_gang("gang", 4, 8));
  world.run();
  const Wait before = world.scheduler().waiting()[0];
  const auto* share = before.diagnosis->find<cause::PodsFit>();
  ASSERT_NE(share, nullptr);
  EXPECT_EQ(std::pair(share->fit, share->needed), std::pair(1, 4));
  EXPECT_EQ(word(*before.diagnosis), before.status);

  world.add(make_node("n2"));
  world.run();
  const Wait after = world.scheduler().waiting()[0];
  EXPECT_NE(after.status, before.status);
  EXPECT_EQ(gist_of(*after.diagnosis), gist_of(*before.diagnosis));
  const auto refused_by = [](const char* queue) {
    return gist_of({WaitReason::kWaitingForQuota, cause::QueueLimit{queue}});
  };
  EXPECT_NE(refused_by("team1"), refused_by("team2"));
}

}  // namespace
}  // namespace platoon::test
