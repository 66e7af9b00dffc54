#include "scheduler/actions/victim_search.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/queue/queue_tree.h"

namespace platoon {
namespace {

// A pod that is still there this long after its grace period may never go: its node may be dead.
constexpr Duration kMargin = std::chrono::seconds(60);

constexpr size_t kMostForSecondPass = 32;

// Puts back every victim that the group can do without, the most precious first.
class Reprieve {
 public:
  Reprieve(const VictimSearch& search, Clearing& clearing) : search_(search), clearing_(clearing) {}

  Batch run(std::span<const Batch> taken) {
    std::vector<Unit> units = units_of(taken);
    // With some back the group may move, and then need fewer of the others.
    for (bool has_spared = true; has_spared;) {
      has_spared = false;
      for (Unit& unit : units) has_spared = thin(unit.pods) || has_spared;
      if (units.size() > kMostForSecondPass) break;
    }
    Batch victims;
    for (const Unit& unit : units)
      victims.insert(victims.end(), unit.pods.begin(), unit.pods.end());
    return victims;
  }

 private:
  // A lone victim, or those of one gang.
  struct Unit {
    Batch pods;
    int32_t priority = 0;
    int64_t work = 0;
  };

  std::vector<Unit> units_of(std::span<const Batch> taken) const {
    std::vector<Unit> units;
    absl::flat_hash_map<const Group*, size_t> places;
    for (auto batch = taken.rbegin(); batch != taken.rend(); ++batch) {
      for (const TrackedPod* pod : *batch) {
        const size_t place = pod->group == nullptr
                                 ? units.size()
                                 : places.try_emplace(pod->group, units.size()).first->second;
        if (place == units.size()) units.push_back({{}, priority_of(*pod)});
        units[place].pods.push_back(pod);
        units[place].work += lost_work(*pod, search_.cluster, search_.now);
      }
    }
    std::ranges::stable_sort(units, std::greater(),
                             [](const Unit& unit) { return std::pair(unit.priority, unit.work); });
    return units;
  }

  bool spare(std::span<const TrackedPod* const> pods) {
    clearing_.put_back(pods);
    if (clearing_.may_disturb_seats(pods) ? clearing_.fits()
                                          : !search_.queues.why_not(search_.group))
      return true;
    clearing_.take(pods);
    return false;
  }

  // Returns whether it spared any.
  bool thin(Batch& pods) {
    if (pods.empty()) return false;
    if (spare(pods)) {
      pods.clear();
      return true;
    }
    const Group* gang = pods[0]->group;
    if (pods.size() == 1 || gang->progress.spare() == 0) return false;
    // Those that it cannot lose get the first chance.
    std::stable_partition(pods.begin(), pods.end(),
                          [&](const TrackedPod* pod) { return !gang->progress.can_spare(*pod); });
    Batch needed;
    for (const TrackedPod* pod : pods) {
      if (!spare({&pod, 1})) needed.push_back(pod);
    }
    if (std::ssize(needed) > gang->progress.spare() ||
        !std::ranges::all_of(
            needed, [&](const TrackedPod* pod) { return gang->progress.can_spare(*pod); })) {
      clearing_.take(pods);
      return false;
    }
    return std::exchange(pods, needed).size() > needed.size();
  }

  const VictimSearch& search_;
  Clearing& clearing_;
};

std::vector<Cause> causes_of(const VictimOrder& order, Attempt& attempt, const Clearing& clearing) {
  std::vector<Cause> causes;
  if (!order.batches.empty()) {
    int64_t room = 0;
    for (const Role& role : clearing.roles()) {
      role.ranking->update();
      room += std::min<int64_t>(role.size(), role.ranking->room(kWholeCluster));
    }
    causes.emplace_back(
        cause::PreemptionFallsShort{static_cast<int>(room), attempt.group().admission.missing});
  }
  if (!order.blocking_budgets.empty())
    causes.emplace_back(
        cause::BudgetBlocked{{order.blocking_budgets.begin(), order.blocking_budgets.end()}});
  return causes;
}

}  // namespace

Preemption plan_preemption(const VictimSearch& search, Attempt& attempt,
                           const absl::flat_hash_set<TrackedPod*>& terminating,
                           const absl::flat_hash_map<const Pod*, NodeId>& planned) {
  Preemption plan;
  Clearing clearing(attempt, search.queues);
  Batch leaving;
  for (const TrackedPod* pod : terminating) {
    if (pod->leaves_by && *pod->leaves_by + kMargin <= search.now) continue;
    leaving.push_back(pod);
    plan.retry_at = earliest(plan.retry_at, pod->leaves_by.value_or(search.now) + kMargin);
  }
  clearing.take(leaving);
  if (!planned.empty() && !search.queues.why_not(search.group) &&
      attempt.place_as_planned(planned)) {
    plan.seats = attempt.layout().undo_to(0);
    return plan;
  }
  // Devices stay allocated for a moment after their pods have gone.
  if ((!leaving.empty() || !planned.empty()) && clearing.fits()) {
    plan.seats = clearing.seats();
    return plan;
  }

  const VictimOrder order = order_victims(search, clearing);
  const std::optional<size_t> count =
      order.batches.empty() ? std::nullopt : clearing.take_until_it_fits(order.batches);
  if (!count)
    return {{},
            {},
            causes_of(order, attempt, clearing),
            !order.blocking_budgets.empty(),
            order.more_at};
  plan.victims = Reprieve(search, clearing).run(std::span(order.batches).first(*count));
  plan.seats = clearing.seats();
  plan.retry_at = earliest(plan.retry_at, search.now + kMargin);
  return plan;
}

}  // namespace platoon
