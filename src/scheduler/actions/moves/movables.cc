#include "scheduler/actions/moves/movables.h"

#include <algorithm>
#include <map>

#include "model/marks.h"
#include "model/workload.h"
#include "scheduler/actions/lost_work.h"
#include "scheduler/actions/victims.h"

namespace platoon {
namespace {

using Reason = cause::NoMove::Kind;

// A pod that was just bound is still pulling its image, and was put where it fitted best.
constexpr Duration kSettlingTime = std::chrono::seconds(60);

bool is_running(const TrackedPod* pod) { return pod->stage == Stage::kBound && !pod->terminating; }

}  // namespace

MoveCost cost_of(const MovableSet& some) {
  MoveCost sum;
  for (const Movable* one : some) sum += one->cost;
  return sum;
}

Pods pods_in(const MovableSet& some) {
  Pods pods;
  for (const Movable* one : some) pods.insert(pods.end(), one->pods.begin(), one->pods.end());
  return pods;
}

std::string title_of(const TrackedPod& pod) {
  return pod.group != nullptr ? pod.group->title() : pod.key();
}

bool has_movable_jobs(const Context& context) {
  const Policy& policy = context.state.options.policy;
  return policy.evicts && policy.moves_per_day > 0 &&
         (policy.is_all_movable || context.state.pods.has_movable_pods() ||
          context.queues.has_movable_queues());
}

Movables::Movables(const Context& context, const Group& taker, WakeOn& wake)
    : context_(context), state_(context.state), taker_(taker), wake_(wake) {
  const Cluster& cluster = state_.cluster;
  absl::flat_hash_set<const Group*> gangs = {&taker};
  Pods pods;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (!cluster.exists(id)) continue;
    cluster.work().add(1 + std::ssize(cluster.state(id).pods()));
    pods.clear();
    for (const Pod* listed : cluster.state(id).pods()) {
      if (is_running(&tracked(*listed)) && has_opted_in(tracked(*listed)))
        pods.push_back(&tracked(*listed));
    }
    std::ranges::sort(pods, Group::ByName());
    for (const TrackedPod* pod : pods) {
      if (pod->group == nullptr) {
        add({.pods = {pod}});
      } else if (gangs.insert(pod->group).second) {
        add_gang(*pod->group);
      }
    }
  }
  LostWork lost(state_, [this](const TrackedPod& pod) { return ways_.contains(&pod); });
  for (Movable& one : all_) {
    for (const TrackedPod* pod : one.pods) {
      const GpuAmount gpus = cluster.quota_gpus(pod->demand.requests);
      const auto millis = static_cast<double>(gpus.millis());
      one.cost += {1, lost.rated(*pod, millis), lost.real(*pod, millis)};
      one.largest = std::max(one.largest, gpus);
    }
  }
}

bool Movables::has_opted_in(const TrackedPod& pod) const {
  if (!pod.is_own) return false;
  if (const auto mark = pod.annotations.find(marks::kMovable)) return mark == "true";
  return state_.options.policy.is_all_movable ||
         (pod.charged_to != nullptr && pod.charged_to->spec.is_movable == true);
}

void Movables::add_gang(const Group& gang) {
  // One that has started with exactly its minimum has not been admitted since.
  const int64_t lacking =
      gang.admission.missing - (gang.placed.empty() ? std::ssize(gang.pods) : 0);
  if (lacking > 0 || gang.admission.wait || gang.history.is_broken || gang.admission.is_updating ||
      !state_.pods.leavers_of(gang).empty())
    return;
  // Its admission is out of date until the review that follows.
  if (state_.pods.changes().has(const_cast<Group&>(gang))) {
    has_come(state_.now + std::chrono::seconds(1));
    return;
  }
  for (const TrackedPod* pod : gang.placed) {
    if (gang.progress.spare() > 0 && gang.progress.can_spare(*pod))
      add({.pods = {pod}, .gang = &gang, .is_spare = true});
  }
  Movable whole{.gang = &gang};
  for (const RankedPod& member : gang.admission.whole.members) {
    if (tracked(*member.pod).is_placed()) whole.pods.push_back(&tracked(*member.pod));
  }
  // A member that has succeeded would not be made again.
  if (whole.pods.size() == gang.pods.size()) add(std::move(whole));
}

void Movables::add(Movable movable) {
  state_.cluster.work().add(8 * std::ssize(movable.pods));
  const auto is_willing = [this](const TrackedPod* pod) {
    return has_opted_in(*pod) && state_.cluster.exists(pod->node);
  };
  if (!std::ranges::all_of(movable.pods, is_willing)) return;
  if (const std::optional<Reason> reason = what_keeps(movable.pods)) {
    if (!obstacle_) obstacle_ = {*reason, {title_of(*movable.pods.front())}};
    return;
  }
  const Movable& added = all_.emplace_back(std::move(movable));
  for (const TrackedPod* pod : added.pods) ways_[pod].push_back(&added);
}

std::optional<Reason> Movables::what_keeps(const Pods& pods) {
  for (const TrackedPod* pod : pods) {
    if (const std::optional<Reason> reason = what_keeps(*pod)) return reason;
  }
  if (!is_made_again(pods)) return Reason::kNotMadeAgain;
  const int per_day = state_.options.policy.moves_per_day;
  const bool is_announced = pods[0]->evict_at != Time::min();
  if (!state_.moves.empty() && !is_announced &&
      !has_come(state_.moves.next_move(job_name(*pods[0]), per_day)))
    return Reason::kAtCap;
  if (state_.budgets.lets_all_go(pods)) return std::nullopt;
  wake_.budgets = true;
  return Reason::kBudget;
}

std::optional<Reason> Movables::what_keeps(const TrackedPod& pod) {
  if (!is_evictable_by(taker_, pod)) return Reason::kProtected;
  // Which devices a successor's claims would get is known only once they exist.
  if (pod.asks_for_devices() || !pod.extended_claim.empty() || !pod.unsupported.empty() ||
      context_.queues.refusal(pod.charged_to == nullptr ? "" : pod.charged_to->spec.name, pod.ns))
    return Reason::kNoSeat;
  const Duration least =
      std::max(min_runtime(taker_, pod), pod.was_bound_here ? kSettlingTime : Duration::zero());
  if ((least > Duration::zero() && !has_come(pod.started + least)) || !is_running(&pod))
    return Reason::kTooYoung;
  return has_come(pod.spared_until) ? std::nullopt : std::optional(Reason::kBudget);
}

bool Movables::is_made_again(const Pods& pods) const {
  const GroupObjects& objects = state_.pods.objects();
  if (state_.options.policy.is_all_movable && !objects.is_live()) return true;
  std::map<const Workload*, int> losses;
  for (const TrackedPod* pod : pods) {
    if (!pod->controller) {
      if (objects.is_live()) return false;
      continue;
    }
    const auto* owner = static_cast<const Workload*>(objects.peek(
        Workload::kKind, pod->controller->kind + ':' + pod->ns + '/' + pod->controller->name));
    if (owner != nullptr && (owner->is_over || ++losses[owner] > owner->evictions_left))
      return false;
  }
  return true;
}

bool Movables::has_come(Time time) {
  if (time > state_.now) wake_.time = earliest(wake_.time, time);
  return time <= state_.now;
}

std::span<const Movable* const> Movables::ways_for(const Pod& pod) const {
  const auto found = ways_.find(&pod);
  return found == ways_.end() ? std::span<const Movable* const>() : found->second;
}

bool Movables::can_go_together(const MovableSet& some) const {
  state_.cluster.work().add(std::ssize(some));
  absl::flat_hash_map<const Group*, int> parts;
  for (const Movable* one : some) parts[one->gang] += 1;
  const auto is_within_spares = [&](const Movable* one) {
    if (one->gang == nullptr) return true;
    // Two members that can each be spared may not both be, if they share a subgroup.
    const bool is_plain = one->is_spare && !one->gang->admission.whole.has_subgroups();
    return parts[one->gang] <= (is_plain ? one->gang->progress.spare() : 1);
  };
  if (!std::ranges::all_of(some, is_within_spares)) return false;
  const Pods pods = pods_in(some);
  const bool has_budget = state_.budgets.lets_all_go(pods);
  wake_.budgets = wake_.budgets || !has_budget;
  return has_budget && is_made_again(pods);
}

}  // namespace platoon
