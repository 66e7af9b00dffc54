#include "scheduler/actions/victims.h"

#include <algorithm>
#include <map>

#include "scheduler/actions/held_room.h"

#include "model/marks/reading.h"

namespace platoon {
namespace {

using Ground = Candidate::Ground;

// More than a message names.
constexpr size_t kMostNoted = 4;
// How soon a taker looks again at a gang for which room is being cleared.
constexpr Duration kClearingPause = std::chrono::seconds(5);
// A fair share takes a job once the taker has waited this many times the job's lead on it. With
// less, bursts of short jobs cost more work than they gain; more gains nothing.
constexpr int kWaitPerLead = 4;
// No job is safe from a fair share for ever.
constexpr Duration kLongestLead = std::chrono::days(7);

bool is_of_own_queue(const Group& taker, const TrackedPod& pod) {
  return pod.charged_to == taker.queue || pod.charged_to == nullptr || taker.queue == nullptr;
}

// The first queue above the pod that the taker cannot reclaim from, or null.
const Queue* unreclaimable(const Group& taker, const TrackedPod& pod) {
  if (is_of_own_queue(taker, pod)) return nullptr;
  for (const Queue* queue = pod.charged_to; !taker.queue->is_under(queue); queue = queue->parent) {
    if (!queue->spec.is_reclaimable) return queue;
  }
  return nullptr;
}

bool is_unmarked(const Group& taker, const TrackedPod& pod) {
  const PreemptionPlugin* policy = taker.profile->preemption;
  return policy != nullptr && policy->may_evict(pod, pod.is_own) &&
         (pod.group == nullptr || !pod.group->admission.is_protected);
}

void note(std::set<std::string>& names, const TrackedPod& pod) {
  if (names.size() < kMostNoted)
    names.insert(pod.group != nullptr ? pod.group->title() : pod.key());
}

std::vector<QuotaKey> judged_keys_of(const QueueTree& queues, const Group& job,
                                     const Charges& need) {
  std::vector<QuotaKey> keys = gpu_keys_of(queues, job);
  return keys.empty() ? queues.judged_keys(need) : keys;
}

class Finder {
 public:
  Finder(const Context& context, const Clearing& taker, const Lookahead* lookahead,
         bool takes_young, Obstacles& obstacles)
      : state_(context.state),
        queues_(context.queues),
        clearing_(taker),
        taker_(taker.group()),
        lookahead_(lookahead),
        takes_young_(takes_young),
        obstacles_(obstacles),
        need_(taker.need()),
        requeued_(state_.run_times.requeued(taker_)),
        spares_overdue_(state_.run_times.spares_overdue(taker_)) {
    const auto reservation = state_.reservations.find(taker_.key);
    if (reservation != state_.reservations.end() && reservation->second.formed_at)
      reservation_ = &reservation->second;
    if (taker_.queue != nullptr) gpu_keys_ = queues_.keys().gpus_in(need_);
    if (taker_.queue != nullptr && gpu_keys_.empty()) gpu_keys_ = gpu_keys_of(queues_, taker_);
    if (lookahead != nullptr) gone_.insert(lookahead->gone.begin(), lookahead->gone.end());
  }

  // The last ranks are at the end of the tree, and among equals they go first.
  std::vector<Candidate> find(const Charges& best_need,
                              const std::function<bool(NodeId)>& reaches) {
    const Queue* closed = out_of_reach(best_need);
    const bool needs_surplus = closed != nullptr && has_no_guarantee();
    const auto is_closed = [&](const TrackedPod* pod) {
      if (closed == nullptr || is_of_own_queue(taker_, *pod) || !pod->charged_to->is_under(closed))
        return false;
      obstacles_.is_over_share = obstacles_.is_over_share || borrows_gpus(*pod->charged_to);
      return true;
    };
    if (lookahead_ != nullptr && is_closed(lookahead_->started.front())) return {};

    const DomainTree& tree = clearing_.attempt().layout().tree();
    Pods pods;
    for (DomainId id = tree.size(); id-- > 0;) {
      if (tree[id].node == kNoNode || !reaches(tree[id].node)) continue;
      pods.clear();
      for (const Pod* listed : state_.cluster.state(tree[id].node).pods()) {
        const TrackedPod& pod = tracked(*listed);
        if (!pod.is_placeholder && !pod.terminating && pod.node != kNoNode && pod.group != &taker_)
          pods.push_back(&pod);
      }
      std::erase_if(pods, [&](const TrackedPod* pod) {
        return is_closed(pod) || (needs_surplus && !could_be_surplus(*pod));
      });
      std::sort(pods.rbegin(), pods.rend(), Group::ByName());
      for (const TrackedPod* pod : pods) add_job_of(*pod);
    }
    rank();
    return std::move(found_);
  }

 private:
  // The queue below which the taker has no right against other queues, even with all its own
  // queue's lower priorities gone. Most of a long backlog is over its share, and is spared a
  // search.
  const Queue* out_of_reach(const Charges& best_need) const {
    const bool has_guests =
        reservation_ != nullptr &&
        (!reservation_->guests.empty() || state_.pods.has_pods_that_accept_eviction());
    if (gpu_keys_.empty() || has_guests || queues_.has_max_runtimes()) return nullptr;
    const auto first_with_right = [&](const Charges& gone) {
      const Queue* queue = taker_.queue;
      for (; queue->parent != nullptr; queue = queue->parent) {
        QuotaTally use = queue->active;
        use.add(best_need);
        use.add(gone, -1);
        if (queues_.right_of(*queue, gpu_keys_, use, best_need) != Right::kNone) break;
      }
      return queue;
    };
    Charges gone;
    const Queue* as_it_is = first_with_right(gone);
    if (as_it_is == taker_.queue || state_.pods.lowest_priority() >= taker_.priority())
      return as_it_is;
    for (NodeId node = 0; node < state_.cluster.id_limit(); ++node) {
      const NodeState& host = state_.cluster.state(node);
      for (const Pod* listed : host.pods()) {
        const TrackedPod& pod = tracked(*listed);
        if (pod.charged_to == taker_.queue && pod.priority < taker_.priority() && !pod.terminating)
          queues_.keys().add(gone, pod, host.node().gpu_model);
      }
    }
    return first_with_right(gone);
  }

  bool has_no_guarantee() const {
    for (const Queue* queue = taker_.queue; queue->parent != nullptr; queue = queue->parent) {
      if (std::ranges::any_of(gpu_keys_, [&](QuotaKey key) { return queue->guarantee[key] > 0; }))
        return false;
    }
    return true;
  }

  // A quick test of law 3 that can only rule a pod out.
  bool could_be_surplus(const TrackedPod& pod) {
    if (is_of_own_queue(taker_, pod)) return true;
    const Queue& queue = *pod.charged_to;
    const auto [surplus, added] = surplus_gpus_.try_emplace(&queue, 0);
    for (QuotaKey key = 0; added && key < queues_.keys().size(); ++key) {
      if (queues_.keys()[key].is_gpu && queues_.keys().is_whole(key))
        surplus->second += std::max(queue.active[key] - queues_.fair_share(queue, key), 0.0);
    }
    if (!is_at_most(gpus_of(pod), surplus->second)) {
      if (obstacles_.owed.size() < kMostNoted) obstacles_.owed.insert(queue.spec.name);
      return false;
    }
    const Time from = pod.is_placed() ? surplus_from(pod.started) : Time::min();
    if (from > state_.now) obstacles_.note_old(pod, from);
    return from <= state_.now;
  }

  // Shares move with every burst of short jobs, and would cost weeks of work for minutes of
  // waiting. So the taker first waits some multiple of the time that the victim had run when it
  // came.
  Time surplus_from(Time started) const {
    const Duration patience = state_.options.policy.reclaim_patience;
    // A lookahead is to a time when all such waits are over.
    if (patience == Duration::zero() || lookahead_ != nullptr) return Time::min();

    const Duration lead = taker_.complete_since - started - patience;
    return lead <= Duration::zero()
               ? Time::min()
               : taker_.complete_since + kWaitPerLead * std::min<Duration>(lead, kLongestLead);
  }

  void add_job_of(const TrackedPod& pod) {
    if (pod.group == nullptr) return add({.pods = {&pod}, .has_overstayed = has_overstayed(pod)});
    const Group& group = *pod.group;
    if (!gangs_.insert(&group).second) return;
    Candidate whole{.most_spares = group.progress.spare()};
    for (auto member = group.pods.rbegin(); member != group.pods.rend(); ++member) {
      if ((*member)->node == kNoNode) continue;
      // One whose node is gone is as good as lost.
      if (gone_.contains(*member) || !state_.cluster.exists((*member)->node)) --whole.most_spares;
      if (!gone_.contains(*member)) whole.pods.push_back(*member);
    }
    if (lookahead_ != nullptr && &lookahead_->starter == &group) {
      whole.pods.insert(whole.pods.end(), lookahead_->started.begin(), lookahead_->started.end());
      whole.most_spares += static_cast<int>(lookahead_->started.size()) - group.admission.missing;
    }
    if (whole.most_spares > 0) whole.gang = &group;
    // Where a whole gang may go, so may its spare members.
    whole.has_overstayed = std::ranges::any_of(
        whole.pods, [&](const TrackedPod* member) { return has_overstayed(*member); });
    for (const TrackedPod* member : whole.pods) {
      if (whole.gang == nullptr || !group.progress.can_spare(*member)) continue;
      add({.pods = {member},
           .gang = &group,
           .most_spares = whole.most_spares,
           .is_spare = true,
           .has_overstayed = whole.has_overstayed});
    }
    for (const GangProgress::SpareSubgroup& subgroup : group.progress.spare_subgroups()) {
      Candidate part{.gang = &group,
                     .most_spares = whole.most_spares,
                     .is_spare = true,
                     .subgroup = &subgroup,
                     .has_overstayed = whole.has_overstayed};
      for (const Pod* member : subgroup.pods) {
        if (tracked(*member).node != kNoNode && !gone_.contains(&tracked(*member)))
          part.pods.push_back(&tracked(*member));
      }
      if (!part.pods.empty() && std::ssize(part.pods) <= whole.most_spares) add(std::move(part));
    }
    add(std::move(whole));
  }

  // Fills in what depends on the queues.
  void account(Candidate& candidate) {
    candidate.queue = candidate.pods[0]->charged_to;
    if (candidate.queue == nullptr || taker_.queue == nullptr) return;
    candidate.ancestor = taker_.queue->common_ancestor(*candidate.queue);
    for (const TrackedPod* pod : candidate.pods)
      queues_.keys().add(candidate.charges, *pod, state_.cluster.state(pod->node).node().gpu_model);
    if (candidate.ground != Ground::kBorrowed) return;
    candidate.keys = gpu_keys_of_job(candidate);
    candidate.taker_keys = gpu_keys_;
    if (!candidate.keys.empty() && !candidate.taker_keys.empty()) return;
    std::vector<QuotaKey> short_of = limits_reached();
    for (const TrackedPod* pod : candidate.pods)
      add_shortages(state_.cluster.state(pod->node), short_of);
    // A job borrows only what it uses itself.
    const auto used_in = [&](const Charges& charges) {
      std::vector<QuotaKey> keys = short_of;
      std::erase_if(keys, [&](QuotaKey key) { return amount_in(charges, key) == 0; });
      return keys.empty() ? queues_.judged_keys(charges) : keys;
    };
    if (candidate.keys.empty()) candidate.keys = used_in(candidate.charges);
    if (candidate.taker_keys.empty()) candidate.taker_keys = used_in(need_);
  }

  std::vector<QuotaKey> gpu_keys_of_job(const Candidate& candidate) {
    std::vector<QuotaKey> keys = queues_.keys().gpus_in(candidate.charges);
    const Group* group = candidate.pods[0]->group;
    if (!keys.empty() || group == nullptr) return keys;
    const auto [known, added] = gang_gpu_keys_.try_emplace(group);
    if (added) known->second = gpu_keys_of(queues_, *group);
    return known->second;
  }

  bool is_shielded(const Candidate& candidate) {
    if (candidate.ancestor == nullptr) return false;
    std::vector<QuotaKey> keys = gpu_keys_of_job(candidate);
    if (keys.empty() == gpu_keys_.empty()) return false;
    if (keys.empty()) keys = queues_.judged_keys(candidate.charges);
    const auto [known, added] = shielded_.try_emplace(keys);
    if (added)
      known->second = platoon::is_shielded(queues_, taker_, need_, keys) &&
                      queues_.has_borrowers(*taker_.queue);
    return known->second;
  }

  void add(Candidate candidate) {
    const Queue* queue = candidate.pods[0]->charged_to;
    Time started = state_.now;
    for (const TrackedPod* pod : candidate.pods) {
      if (pod->is_placed()) started = std::min(started, pod->started);
    }
    candidate.is_overdue = queue != nullptr && queue->spec.max_runtime && !spares_overdue_ &&
                           has_come(started + *queue->spec.max_runtime);
    const std::optional<Ground> ground = ground_for(candidate);
    if (!ground || !is_unprotected(candidate)) return;
    candidate.ground = *ground;
    candidate.surplus_from = surplus_from(started);
    account(candidate);
    if (ground == Ground::kOutranked && is_shielded(candidate)) {
      obstacles_.has_shields = true;
      return;
    }
    if (!add_budgets(candidate)) return;
    candidate.is_foreseen = ground == Ground::kBorrowed && lookahead_ != nullptr &&
                            candidate.pods[0]->group == &lookahead_->starter &&
                            std::ranges::count(lookahead_->started, candidate.pods.back()) > 0;
    candidate.priority = priority_of(*candidate.pods[0]);
    for (const TrackedPod* pod : candidate.pods) {
      const double gpus = gpus_of(*pod);
      candidate.gpus += gpus;
      candidate.work += lost_work(*pod, gpus);
    }
    found_.push_back(std::move(candidate));
  }

  std::optional<Ground> ground_for(const Candidate& candidate) {
    const TrackedPod& first = *candidate.pods[0];
    if (reservation_ != nullptr && is_guest(candidate)) return Ground::kGuest;
    // Otherwise a job that was sent to the back of the line would take its room back at once.
    if (requeued_ != nullptr && requeued_->replaced_by == job_identity(first)) return std::nullopt;
    const Queue* queue = first.charged_to;
    if (candidate.is_overdue) return Ground::kOverdue;
    if (is_of_own_queue(taker_, first))
      return priority_of(first) < taker_.priority() ? std::optional(Ground::kOutranked)
                                                    : std::nullopt;
    if (candidate.pods.size() > 1 || gpus_of(first) == 0 || borrows_gpus(*queue))
      return Ground::kBorrowed;
    obstacles_.owed.insert(queue->spec.name);
    return std::nullopt;
  }

  bool has_overstayed(const TrackedPod& pod) {
    if (reservation_ == nullptr) return false;
    const auto guest = reservation_->guests.find(pod.uid);
    return guest != reservation_->guests.end() && guest->second.is_agreed &&
           has_come(guest->second.end);
  }

  bool is_guest(const Candidate& candidate) const {
    return candidate.has_overstayed ||
           std::ranges::all_of(candidate.pods, [&](const TrackedPod* pod) {
             return steps_aside_for(queues_, taker_, *pod);
           });
  }

  bool has_come(Time time) {
    if (time > state_.now) obstacles_.passes_at = earliest(obstacles_.passes_at, time);
    return time <= state_.now;
  }

  // A quick test that can only rule a queue out.
  bool borrows_gpus(const Queue& queue) {
    const auto [known, added] = borrows_gpus_.try_emplace(&queue, false);
    for (QuotaKey key = 0; added && key < queues_.keys().size(); ++key) {
      if (queues_.keys()[key].is_gpu && queues_.keys().is_whole(key) &&
          queues_.borrowed(queue, key, queue.active) > 0)
        known->second = true;
    }
    return known->second;
  }

  bool is_unprotected(const Candidate& candidate) {
    const TrackedPod& first = *candidate.pods[0];
    if (const Queue* queue = unreclaimable(taker_, first)) {
      obstacles_.unreclaimable.insert(queue->spec.name);
      return false;
    }
    const Duration least = takes_young_ ? Duration::zero() : min_runtime(taker_, first);
    Time ripe = Time::min();
    for (const TrackedPod* pod : candidate.pods) {
      if (!is_unmarked(taker_, *pod)) {
        if (pod->is_protected && pod->is_own) note(obstacles_.marked, *pod);
        return false;
      }
      if (least > Duration::zero() && pod->started + least > state_.now) {
        note(obstacles_.young, *pod);
        ripe = std::max(ripe, pod->started + least);
      }
      // A lookahead is to a time when such short delays are over.
      if (lookahead_ == nullptr) ripe = std::max(ripe, pod->spared_until);
    }
    return has_come(lookahead_ != nullptr ? ripe : std::max(ripe, end_of_clearing(candidate)));
  }

  // A gang that went whole while room is cleared for a member would have evicted for nothing.
  Time end_of_clearing(const Candidate& candidate) const {
    const Group* group = candidate.is_spare ? nullptr : candidate.pods[0]->group;
    const Hold* hold = group == nullptr ? nullptr : state_.holds.find(*group, kVictimsHold);
    return hold != nullptr && !hold->is_lifted ? state_.now + kClearingPause : Time::min();
  }

  bool add_budgets(Candidate& candidate) {
    for (const TrackedPod* pod : candidate.pods) {
      const std::vector<Budgets::Budget*> budgets = state_.budgets.spent_by(*pod);
      if (budgets.size() == 1) candidate.budgets.push_back(budgets[0]);
      if (budgets.size() <= 1) continue;
      for (const Budgets::Budget* budget : budgets) obstacles_.budgets.insert(budget->key);
      return false;
    }
    return true;
  }

  double gpus_of(const TrackedPod& pod) {
    double millis = 0;
    for (size_t i = 0; i < pod.demand.requests.size(); ++i) {
      const auto [known, added] = millis_per_unit_.try_emplace(pod.requests[i].id);
      if (added) known->second = state_.cluster.quota_gpus({{pod.demand.requests[i].name, 1}});
      millis +=
          static_cast<double>(known->second.millis()) * static_cast<double>(pod.requests[i].value);
    }
    return millis;
  }

  // Each restart costs some minutes, and a pod without GPUs counts for a little.
  double lost_work(const TrackedPod& pod, double gpus) const {
    constexpr double kRestartSeconds = 600;
    constexpr double kWithoutGpus = GpuAmount::kMillisPerGpu / 16.0;
    const auto age = std::chrono::floor<std::chrono::seconds>(state_.now - pod.started).count();
    return (gpus > 0 ? gpus : kWithoutGpus) *
           (std::max(static_cast<double>(age), 0.0) + kRestartSeconds);
  }

  std::vector<QuotaKey> limits_reached() const {
    std::vector<QuotaKey> keys;
    for (const Queue* queue = taker_.queue; queue != nullptr; queue = queue->parent) {
      for (const auto& [key, limit] : queue->limits) {
        const auto needed = static_cast<double>(amount_in(need_, key));
        if (needed > 0 && queue->counted_for_limit(key) + needed > limit)
          keys.push_back(queues_.keys()[key].whole);
      }
    }
    return keys;
  }

  // The resources that leave a role less room on the node than it would have if that were empty.
  void add_shortages(const NodeState& node, std::vector<QuotaKey>& keys) const {
    for (const Role& role : clearing_.roles()) {
      if (!role.ranking->admits(node.id())) continue;
      const std::span<const Request> needs = role.ranking->evaluator().needs();
      int64_t most = std::min(role.size(), clearing_.count());
      for (const Request& need : needs)
        most = std::min(most, node.allocatable(need.id) / need.amount);
      for (const Request& need : needs) {
        if (node.free(need.id) / need.amount >= most) continue;
        const QuotaKey named =
            queues_.keys().key_of(need.is_for_claimed_gpus() ? kNvidiaGpu : need.name);
        const QuotaKey key = queues_.keys()[named].whole;
        if (std::ranges::count(keys, key) == 0) keys.push_back(key);
      }
    }
  }

  // Law 4: guests and overdue jobs, then other queues by their standing, then the taker's own.
  void rank() {
    using Standing = std::vector<std::pair<int32_t, double>>;
    std::map<const Queue*, Standing> standings;
    std::map<const Queue*, std::set<int32_t>> priorities;
    const auto own_queue = [&](const Candidate& one) {
      return one.ground == Ground::kOutranked ? nullptr : one.queue;
    };
    for (const Candidate& candidate : found_) {
      if (candidate.ground < Ground::kBorrowed) continue;
      priorities[own_queue(candidate)].insert(candidate.priority);
      if (candidate.ground != Ground::kBorrowed || standings.contains(candidate.queue)) continue;
      Standing& standing = standings[candidate.queue];
      for (const Queue* queue = candidate.queue; queue != candidate.ancestor; queue = queue->parent)
        standing.insert(standing.begin(), {queue->spec.priority, -queues_.surplus(*queue)});
    }
    std::vector<Standing> tiers;
    tiers.reserve(standings.size());
    for (const auto& [queue, standing] : standings) tiers.push_back(standing);
    std::ranges::sort(tiers);
    std::map<const Queue*, std::vector<int32_t>> ladders;
    for (const auto& [queue, all] : priorities) ladders[queue].assign(all.begin(), all.end());
    for (Candidate& candidate : found_) {
      // A lookahead is after those that it has foreseen, so they go first.
      if (candidate.ground < Ground::kBorrowed || candidate.is_foreseen) continue;
      const auto tier = candidate.ground == Ground::kOutranked
                            ? tiers.end()
                            : std::ranges::lower_bound(tiers, standings[candidate.queue]);
      candidate.tier = 1 + static_cast<int>(tier - tiers.begin());
      const std::vector<int32_t>& ladder = ladders[own_queue(candidate)];
      candidate.priority_rank =
          static_cast<int>(std::ranges::lower_bound(ladder, candidate.priority) - ladder.begin());
    }
  }

  ClusterState& state_;
  const QueueTree& queues_;
  const Clearing& clearing_;
  const Group& taker_;
  const Lookahead* lookahead_;
  bool takes_young_;
  Obstacles& obstacles_;
  Charges need_;
  std::vector<QuotaKey> gpu_keys_;  // Of the taker.
  const RunTimes::Requeued* requeued_;
  bool spares_overdue_;
  const Reservation* reservation_ = nullptr;
  absl::flat_hash_set<const Group*> gangs_;
  absl::flat_hash_set<const TrackedPod*> gone_;
  absl::flat_hash_map<const Group*, std::vector<QuotaKey>> gang_gpu_keys_;
  std::map<std::vector<QuotaKey>, bool> shielded_;
  absl::flat_hash_map<const Queue*, bool> borrows_gpus_;
  absl::flat_hash_map<const Queue*, double> surplus_gpus_;
  absl::flat_hash_map<ResourceId, GpuAmount> millis_per_unit_;
  std::vector<Candidate> found_;
};

}  // namespace

void Obstacles::note_old(const TrackedPod& pod, Time until) {
  note(old, pod);
  passes_at = earliest(passes_at, until);
}

std::vector<Cause> Obstacles::causes(const Group& taker) const {
  const auto list = [](const std::set<std::string>& names) {
    return std::vector<std::string>(names.begin(), names.end());
  };
  using Refusal = cause::ReclaimRefused;
  using Protection = cause::VictimsProtected;
  std::vector<Cause> all;
  if (!budgets.empty()) all.emplace_back(cause::BudgetBlocked{list(budgets)});
  if (!marked.empty()) all.emplace_back(Protection{Protection::Kind::kMarked, list(marked)});
  if (!young.empty()) all.emplace_back(Protection{Protection::Kind::kTooYoung, list(young)});
  if (has_shields)
    all.emplace_back(Refusal{Refusal::Kind::kAcrossResources, {taker.queue->spec.name}});
  if (is_over_share && !has_right) {
    all.emplace_back(Refusal{Refusal::Kind::kOverShare, {taker.queue->spec.name}});
    return all;
  }
  if (!old.empty()) all.emplace_back(Protection{Protection::Kind::kTooOld, list(old)});
  if (!owed.empty()) all.emplace_back(Refusal{Refusal::Kind::kWithinShare, list(owed)});
  if (!unreclaimable.empty())
    all.emplace_back(Refusal{Refusal::Kind::kNotReclaimable, list(unreclaimable)});
  return all;
}

std::vector<Candidate> find_candidates(const Context& context, const Clearing& taker,
                                       const Charges& best_need,
                                       const std::function<bool(NodeId)>& reaches,
                                       const Lookahead* lookahead, bool takes_young,
                                       Obstacles& obstacles) {
  return Finder(context, taker, lookahead, takes_young, obstacles).find(best_need, reaches);
}

std::vector<QuotaKey> gpu_keys_of(const QueueTree& queues, const Group& job) {
  for (const TrackedPod* member : job.pods) {
    std::vector<QuotaKey> keys = queues.keys().gpus_in(queues.keys().charges_of(*member));
    if (!keys.empty()) return keys;
  }
  return {};
}

// A victim that is judged on another resource could reclaim by its guarantee of that. Its own
// victim could then reclaim from a taker that is beyond its share, which would preempt again.
bool is_shielded(const QueueTree& queues, const Group& taker, const Charges& need,
                 std::span<const QuotaKey> keys) {
  const std::vector<QuotaKey> own_keys = judged_keys_of(queues, taker, need);
  if (queues.keys()[own_keys[0]].is_gpu == queues.keys()[keys[0]].is_gpu) return false;
  bool has_guarantee = false;
  for (const Queue* queue = taker.queue; queue->parent != nullptr; queue = queue->parent) {
    for (const QuotaKey key : keys) has_guarantee = has_guarantee || queue->guarantee[key] > 0;
  }
  QuotaTally use = taker.queue->active;
  use.add(need);
  if (!has_guarantee || !is_unmarked(taker, *taker.ready.front())) return false;
  const Right right = queues.right_of(*taker.queue, own_keys, use);
  // Where the shares leave nothing over, even a fair share can be lost to a guarantee.
  const Queue* root = taker.queue;
  while (root->parent != nullptr) root = root->parent;
  const bool is_contested = std::ranges::any_of(own_keys, [&](QuotaKey key) {
    double shared = 0;
    for (const Queue* top : root->children) shared += queues.fair_share(*top, key);
    return is_at_most(queues.capacity(key), shared);
  });
  return right == Right::kNone || (right == Right::kFairShare && is_contested);
}

bool is_shielded(const QueueTree& queues, const Group& taker, const Group& waiting) {
  return taker.queue != nullptr &&
         is_shielded(queues, taker, taker.need, judged_keys_of(queues, waiting, waiting.need));
}

int32_t priority_of(const TrackedPod& pod) {
  return pod.group == nullptr ? pod.priority : std::max(pod.priority, pod.group->priority());
}

bool is_evictable_by(const Group& taker, const TrackedPod& pod) {
  return is_unmarked(taker, pod) && unreclaimable(taker, pod) == nullptr;
}

Duration min_runtime(const Group& taker, const TrackedPod& pod) {
  const Duration of_pod =
      std::max(taker.profile->preemption->min_runtime(), sheltered_for(pod, taker.priority()));
  if (pod.charged_to == nullptr) return of_pod;
  const QueueSpec& spec = pod.charged_to->spec;
  const std::optional<Duration> of_queue =
      is_of_own_queue(taker, pod) ? spec.min_runtime : spec.min_runtime_before_reclaim;
  return std::max(of_pod, of_queue.value_or(Duration::zero()));
}

// It must not be able to take its room back at once, by priority or by its queue's guarantee.
bool steps_aside_for(const QueueTree& queues, const Group& holder, const TrackedPod& pod) {
  if (!pod.accepts_eviction || std::ranges::all_of(holder.ready, &TrackedPod::accepts_eviction))
    return false;
  if (is_of_own_queue(holder, pod)) return priority_of(pod) <= holder.priority();
  return queues.right_of(holder, pod.charged_to) != Right::kNone &&
         queues.right_of(pod, *holder.queue) != Right::kGuarantee;
}

}  // namespace platoon
