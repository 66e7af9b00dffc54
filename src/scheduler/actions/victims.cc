#include "scheduler/actions/victims.h"

#include <algorithm>
#include <map>

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/victim_screen.h"

#include "model/marks/reading.h"

namespace platoon {
namespace {

// More than a message names.
constexpr size_t kMostNoted = 4;
// How soon a taker looks again at a gang for which room is being cleared.
constexpr Duration kClearingPause = std::chrono::seconds(5);

// The first queue above the pod that the taker cannot reclaim from, or null.
const Queue* unreclaimable(const Group& taker, const TrackedPod& pod) {
  if (is_of_own_queue(taker, pod)) return nullptr;
  for (const Queue* queue = pod.charged_to; !taker.queue->is_under(queue); queue = queue->parent) {
    if (!queue->spec.is_reclaimable) return queue;
  }
  return nullptr;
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
  Finder(const Context& context, const Clearing& taker, VictimScreen& screen,
         const Lookahead* lookahead, bool takes_young)
      : state_(context.state),
        queues_(context.queues),
        clearing_(taker),
        taker_(taker.group()),
        screen_(screen),
        lookahead_(lookahead),
        takes_young_(takes_young),
        obstacles_(screen.obstacles()),
        need_(taker.need()),
        gpu_keys_(screen.gpu_keys()),
        requeued_(state_.run_times.requeued(taker_)),
        spares_overdue_(state_.run_times.spares_overdue(taker_)),
        reservation_(screen.reservation()) {
    if (lookahead != nullptr) gone_.insert(lookahead->gone.begin(), lookahead->gone.end());
  }

  // The last ranks are at the end of the tree, and among equals they go first.
  std::vector<Candidate> find(const std::function<bool(NodeId)>& reaches) && {
    const DomainTree& tree = clearing_.attempt().layout().tree();
    Pods pods;
    for (DomainId id = tree.size(); id-- > 0;) {
      if (tree[id].node == kNoNode || !reaches(tree[id].node)) continue;
      pods.clear();
      for (const Pod* listed : state_.cluster.state(tree[id].node).pods()) {
        if (screen_.lets_through(tracked(*listed))) pods.push_back(&tracked(*listed));
      }
      std::sort(pods.rbegin(), pods.rend(), Group::ByName());
      for (const TrackedPod* pod : pods) add_job_of(*pod);
    }
    rank();
    return std::move(found_);
  }

 private:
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
    state_.cluster.work().add(15 + 10 * std::ssize(candidate.pods));
    Time started = state_.now;
    for (const TrackedPod* pod : candidate.pods) {
      if (pod->is_placed()) started = std::min(started, pod->started);
    }
    candidate.is_overdue = !spares_overdue_ && screen_.is_overdue(candidate.pods, started);
    const std::optional<Ground> ground = ground_for(candidate);
    if (!ground || !is_unprotected(candidate)) return;
    candidate.ground = *ground;
    candidate.surplus_from = screen_.surplus_from(started);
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
      const double gpus = screen_.gpus_of(*pod);
      candidate.gpus += gpus;
      candidate.work += screen_.lost_work(*pod, gpus);
    }
    found_.push_back(std::move(candidate));
  }

  std::optional<Ground> ground_for(const Candidate& candidate) {
    const TrackedPod& first = *candidate.pods[0];
    if (reservation_ != nullptr && is_guest(candidate)) return Ground::kGuest;
    // Otherwise a job that was sent to the back of the line would take its room back at once.
    if (requeued_ != nullptr && requeued_->replaced_by == job_identity(first)) return std::nullopt;
    if (candidate.is_overdue) return Ground::kOverdue;
    return screen_.usual_ground(first, candidate.pods.size() == 1);
  }

  bool has_overstayed(const TrackedPod& pod) {
    if (reservation_ == nullptr) return false;
    const auto guest = reservation_->guests.find(pod.uid);
    return guest != reservation_->guests.end() && guest->second.is_agreed &&
           screen_.has_come(guest->second.end);
  }

  bool is_guest(const Candidate& candidate) const {
    return candidate.has_overstayed ||
           std::ranges::all_of(candidate.pods, [&](const TrackedPod* pod) {
             return steps_aside_for(queues_, taker_, *pod);
           });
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
        obstacles_.note_marked(*pod);
        return false;
      }
      if (least > Duration::zero() && pod->started + least > state_.now) {
        note(obstacles_.young, *pod);
        ripe = std::max(ripe, pod->started + least);
      }
      // A lookahead is to a time when such short delays are over.
      if (lookahead_ == nullptr) ripe = std::max(ripe, pod->spared_until);
    }
    return screen_.has_come(lookahead_ != nullptr ? ripe
                                                  : std::max(ripe, end_of_clearing(candidate)));
  }

  // A gang that went whole while room is cleared for a member would have evicted for nothing.
  Time end_of_clearing(const Candidate& candidate) const {
    const Group* group = candidate.is_spare ? nullptr : candidate.pods[0]->group;
    const Hold* hold = group == nullptr ? nullptr : state_.holds.find(*group, kVictimsHold);
    return hold != nullptr && !hold->is_lifted ? state_.now + kClearingPause : Time::min();
  }

  bool add_budgets(Candidate& candidate) {
    for (const TrackedPod* pod : candidate.pods) {
      const std::vector<Budget*> budgets = state_.budgets.spent_by(*pod);
      if (budgets.size() == 1) candidate.budgets.push_back(budgets[0]);
      if (budgets.size() <= 1) continue;
      for (const Budget* budget : budgets) obstacles_.budgets.insert(budget->key);
      return false;
    }
    return true;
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

  void rank() {
    Standings standings;
    for (const Candidate& candidate : found_) standings.add(candidate.job());
    standings.settle(queues_, taker_.queue);
    for (Candidate& candidate : found_) {
      // A lookahead is after those that it has foreseen, so they go first.
      if (candidate.is_foreseen) continue;
      const Standings::Rank rank = standings.rank_of(candidate.job());
      candidate.tier = rank.tier;
      candidate.priority_rank = rank.priority;
    }
  }

  ClusterState& state_;
  const QueueTree& queues_;
  const Clearing& clearing_;
  const Group& taker_;
  VictimScreen& screen_;
  const Lookahead* lookahead_;
  bool takes_young_;
  Obstacles& obstacles_;
  Charges need_;
  const std::vector<QuotaKey>& gpu_keys_;  // Of the taker.
  const RunTimes::Requeued* requeued_;
  bool spares_overdue_;
  const Reservation* reservation_;
  absl::flat_hash_set<const Group*> gangs_;
  absl::flat_hash_set<const TrackedPod*> gone_;
  absl::flat_hash_map<const Group*, std::vector<QuotaKey>> gang_gpu_keys_;
  std::map<std::vector<QuotaKey>, bool> shielded_;
  std::vector<Candidate> found_;
};

}  // namespace

void Obstacles::note_owed(const Queue& queue) {
  if (owed.size() < kMostNoted) owed.insert(queue.spec.name);
}

void Obstacles::note_marked(const TrackedPod& pod) {
  if (pod.is_protected && pod.is_own) note(marked, pod);
}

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
                                       VictimScreen& screen,
                                       const std::function<bool(NodeId)>& reaches,
                                       const Lookahead* lookahead, bool takes_young) {
  return Finder(context, taker, screen, lookahead, takes_young).find(reaches);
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
    for (const Queue* top : root->children) shared += queues.plain_share(*top, key);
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

bool is_unmarked(const Group& taker, const TrackedPod& pod) {
  const PreemptionPlugin* policy = taker.profile->preemption;
  return policy != nullptr && policy->may_evict(pod, pod.is_own) &&
         (pod.group == nullptr || !pod.group->admission.is_protected);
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
