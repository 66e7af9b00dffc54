#include "faults/lives.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>

#include "cluster/objects.h"
#include "faults/faulty_link.h"
#include "faults/operators.h"
#include "live/coordinator.h"
#include "model/workload.h"
#include "support/steps.h"

namespace platoon::test {
namespace {

// The daemon's view lags, so it is judged by what was true at any of so many last looks, of which
// each step takes two.
constexpr size_t kLagLooks = 50;

// What is true of a gang at one look.
struct Truth {
  int minimum = 0;
  int bound = 0;
  int succeeded = 0;
  bool has_lost = false;  // It has fewer than it had when it was last whole, and than it needs now.
  bool is_updating = false;
};

struct Life {
  Operator maker;
  bool has_budget = false;
  int ran_with = 0;
  std::deque<Truth> recent;

  bool was(auto predicate) const { return std::ranges::any_of(recent, predicate); }
};

class Lives {
 public:
  explicit Lives(int seed) : dice_(seed), allowed_(dice_.pick({1, 2, 4})) {
    for (const char* kind : {"Job:", "PyTorchJob:"})
      cluster_.server.apply(ObjectChange::of(kind, KindAccess()));
    for (int i = dice_.roll(3, 6); i > 0; --i) add_node();
    restart();
  }

  TroubleResult run() {
    std::string wrong;
    for (int i = 0; i < 400 && wrong.empty(); ++i) {
      disturb();
      wrong = step(true, dice_.pick({1, 1, 3, 10, 20}));
    }
    // Longer than a repair and the longest pause after a rollback.
    for (int quiet = 0, round = 0; quiet < 50 && wrong.empty(); ++round) {
      const size_t before = cluster_.logs[LaggingCluster::kPods].size();
      wrong = round == 2000 ? "it never settles" : step(false, quiet < 3 ? 2 : 50);
      quiet =
          cluster_.logs[LaggingCluster::kPods].size() == before && link_.is_idle() ? quiet + 1 : 0;
    }
    if (wrong.empty()) wrong = judge_rest();
    return {wrong, cluster_.evictions, verdicts_};
  }

 private:
  void add_node() { cluster_.add_node(make_node('n' + std::to_string(++nodes_made_))); }

  void add_gang() {
    const std::string name = 'g' + std::to_string(lives_.size());
    const auto kind = dice_.pick(
        {Operator::kJob, Operator::kPodGroup, Operator::kDeployment, Operator::kInferred});
    const int size = dice_.roll(2, 4);
    const int gpus = dice_.pick({4, 8});
    Life& life =
        lives_.emplace(name, Life{Operator(name, kind, size, gpus, cluster_, now_)}).first->second;
    life.has_budget = dice_.chance(20);
    if (life.has_budget)
      cluster_.add_budget(ObjectChange::of(
          "ml/" + name, DisruptionBudget{LabelSelector{{{"gang", name}}}, allowed_}));
    spdlog::debug("{} is of kind {}, with {} pods of {} GPUs", name, static_cast<int>(kind), size,
                  gpus);
  }

  template <class Map>
  auto& any_in(Map& map) {
    return *std::next(map.begin(), dice_.roll(0, static_cast<int>(map.size()) - 1));
  }

  void kill_node() {
    Node node = any_in(cluster_.nodes()).second;
    spdlog::debug("{} dies", node.name);
    node.taints = {{"node.kubernetes.io/unreachable", "", "NoSchedule"}};
    cluster_.dead_nodes.insert(node.name);
    cluster_.server.apply(std::move(node));
  }

  void disturb() {
    const int roll = dice_.roll(0, 199);
    if (roll < 8 && lives_.size() < 4) add_gang();
    if (roll >= 8 && roll < 16 && !lives_.empty()) {
      auto& [name, life] = any_in(lives_);
      life.maker.change(dice_, now_);
      spdlog::debug("{} changes: minimum {}, succeeded {}", name, life.maker.minimum(),
                    life.maker.succeeded());
    }
    if (roll == 16) kill_node();
    if (roll == 17) add_node();
    if (roll >= 18 && roll < 21) restart();
    if (roll < 21 || roll > 35 || cluster_.pods().empty()) return;
    Pod pod = any_in(cluster_.pods()).second;
    if (pod.node_name.empty() || pod.phase != PodPhase::kActive) return;
    if (cluster_.dead_nodes.contains(pod.node_name)) {
      cluster_.server.evict(pod.uid, std::chrono::seconds(30), now_);
    } else if (roll < 23) {
      pod.phase = PodPhase::kFailed;
      cluster_.server.apply(std::move(pod));
    }
  }

  void restart() {
    spdlog::debug("the daemon restarts");
    link_.cut(now_);
    coordinator_.emplace(
        options_from("profiles: [{pluginConfig: [{name: Gang, args: {reserveAfterSeconds: 0}}]}]"),
        Coordinator::Options(), metrics_);
    link_.list();
  }

  void note_truths() {
    for (auto& [name, life] : lives_) {
      const Operator& maker = life.maker;
      Truth truth{maker.minimum(), static_cast<int>(maker.members(true).size()), maker.succeeded(),
                  false, maker.is_updating()};
      if (truth.bound == 0 || truth.bound + truth.succeeded >= truth.minimum)
        life.ran_with = truth.minimum;
      truth.has_lost =
          truth.bound > 0 && truth.bound + truth.succeeded < std::min(life.ran_with, truth.minimum);
      life.recent.push_back(truth);
      if (life.recent.size() > kLagLooks) life.recent.pop_front();
    }
  }

  std::string step(bool has_faults, int seconds) {
    now_ += std::chrono::seconds(seconds);
    for (auto& [name, life] : lives_) life.maker.tick(dice_, now_);
    cluster_.tick(dice_, now_);
    note_truths();
    link_.deliver_events(has_faults);
    Coordinator::Step step = flattened(coordinator_->step(now_));
    std::string wrong = judge(step.urgent);
    for (auto* writes : {&step.urgent, &step.background}) {
      for (Write& write : *writes) link_.send(std::move(write));
    }
    link_.land_writes(has_faults, now_);
    // A rolling update may end a member as soon as the binds have made the gang whole.
    note_truths();
    for (const auto& [name, node] : cluster_.nodes()) {
      if (cluster_.gpus_on(name) > 8) return name + " is over its size";
    }
    return wrong;
  }

  std::string judge(const std::vector<Write>& writes) {
    std::map<std::string, int> starting;
    std::map<std::string, int> victims;
    for (const Write& write : writes) {
      const auto* bind = std::get_if<Bind>(&write);
      if (bind != nullptr && bind->starts_group) ++starting[bind->pod.name.substr(0, 2)];
      const auto* eviction = std::get_if<EvictionWrite>(&write);
      if (eviction != nullptr && eviction->is_dry_run && eviction->failures == 0)
        ++victims[eviction->victim.pod.name.substr(0, 2)];
    }
    for (const auto& [name, count] : starting) {
      ++verdicts_["starts"];
      const int binds = count;
      if (!lives_.at(name).was(
              [&](const Truth& truth) { return binds + truth.succeeded >= truth.minimum; }))
        return name + " starts short";
      verdicts_["starts beside succeeded members"] += lives_.at(name).maker.succeeded() > 0 ? 1 : 0;
    }
    for (const auto& [name, count] : victims) {
      const Life& life = lives_.at(name);
      ++verdicts_["rollbacks"];
      if (!life.was(&Truth::has_lost)) return name + " is rolled back, and has lost no member";
      if (std::ranges::all_of(life.recent, &Truth::is_updating))
        return name + " is rolled back in an update";
      if (life.has_budget && count > allowed_) return name + " is rolled back beyond its budget";
    }
    return "";
  }

  std::string judge_rest() {
    for (const auto& [name, life] : lives_) {
      const Truth& truth = life.recent.back();
      const int missing = truth.minimum - truth.bound - truth.succeeded;
      const auto waiting = std::ssize(life.maker.members(false));
      if (missing <= 0) continue;
      int64_t room = 0;
      for (const auto& [node, object] : cluster_.nodes())
        room += cluster_.dead_nodes.contains(node)
                    ? 0
                    : (8 - cluster_.gpus_on(node)) / life.maker.gpus();
      if (waiting >= missing && room >= missing) return name + " waits although it fits";
      if (truth.bound == 0) continue;
      const bool is_spared = truth.is_updating || (life.has_budget && truth.bound > allowed_);
      ++verdicts_[!truth.has_lost ? "raised gangs left running"
                  : is_spared     ? "broken gangs spared"
                                  : "broken gangs left"];
      // A new leader knows only the minimum that the gang started with, or has shrunk to.
      if (truth.has_lost && !is_spared &&
          std::ranges::all_of(life.maker.members(true), [&](const Pod* pod) {
            return pod->started_with > truth.bound + truth.succeeded;
          }))
        return name + " stays broken";
    }
    return "";
  }

  Dice dice_;
  int allowed_;  // By each disruption budget.
  int nodes_made_ = 0;
  Time now_ = Time(std::chrono::hours(24));
  LaggingCluster cluster_{false};
  std::map<std::string, Life> lives_;
  Metrics metrics_;
  Verdicts verdicts_;
  std::optional<Coordinator> coordinator_;
  FaultyLink link_{cluster_,
                   dice_,
                   {[this](Observation seen) { coordinator_->observe(std::move(seen)); },
                    [this](const Outcome& outcome) { coordinator_->finish(outcome, now_); }}};
};

}  // namespace

TroubleResult live_through_trouble(int seed) { return Lives(seed).run(); }

}  // namespace platoon::test
