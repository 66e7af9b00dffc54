#include "scheduler/actions/victim_lookahead.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "scheduler/actions/held_room.h"

namespace platoon {
namespace {

// Until they have had a turn, nothing says which groups need the same, and each costs a search.
constexpr int kMostUntriedPerQueue = 8;
// For one taker, in candidates weighed. So many nodes count as one more.
constexpr size_t kMostWork = 5'000;
constexpr size_t kNodesPerCandidate = 16;

bool borrows(const QueueTree& queues, const Group& group) {
  std::vector<QuotaKey> keys = gpu_keys_of(queues, group);
  for (const Charge& charge : keys.empty() ? group.need : Charges()) keys.push_back(charge.key);
  return std::ranges::any_of(keys, [&](QuotaKey key) {
    return queues.borrowed(*group.queue, key, group.queue->active) > 0;
  });
}

// The members that wait on their nodes, for victims or for a permit.
size_t seated_members(const ClusterState& state, const Group& group) {
  if (const Hold* hold = state.holds.find(group, kVictimsHold)) return hold->placeholders.size();
  return std::ranges::count_if(group.ready,
                               [](const TrackedPod* pod) { return pod->node != kNoNode; });
}

}  // namespace

std::vector<const Group*> Rivals::find_waiting() const {
  std::vector<const Group*> groups;
  for (const auto& group : context_.state.pods.groups()) {
    const EquivalenceClass* like = group->equivalence_class;
    if (group->queue != nullptr && group->queue != taker_.group().queue && !group->ready.empty() &&
        !group->admission.wait &&
        (like == nullptr || (&like->first() == &*group && !like->need->is_behind)))
      groups.push_back(&*group);
  }
  std::ranges::sort(groups, ByQueueKey());
  absl::flat_hash_map<const Queue*, int> untried;
  std::erase_if(groups, [&](const Group* group) {
    return group->equivalence_class == nullptr && ++untried[group->queue] > kMostUntriedPerQueue;
  });
  std::ranges::stable_sort(groups, {}, [](const Group* group) {
    return std::pair(group->admission.missing > 1, group->is<Unschedulable>());
  });
  return groups;
}

const Group* Rivals::reclaimer_after(const Preemption& plan) {
  const Group& group = taker_.group();
  if (group.queue == nullptr) return nullptr;
  if (reclaimer_ != nullptr && work_ > kMostWork) return reclaimer_;
  if (!waiting_) waiting_ = find_waiting();
  if (waiting_->empty()) return nullptr;

  std::deque<TrackedPod> copies;
  Transaction& transaction = taker_.attempt().transaction();
  const Transaction::Scope scope(transaction);
  for (const TrackedPod* victim : plan.victims) transaction.evict(*victim);
  Lookahead lookahead{.starter = group, .gone = plan.victims};
  for (const auto& [pod, node] : pods_on_nodes(plan.seats)) {
    TrackedPod& copy = copies.emplace_back(*pod);
    copy.node = node;
    copy.started = context_.state.now;
    transaction.place(copy, node);
    lookahead.started.push_back(&copy);
  }
  if (!borrows(context_.queues, group)) return nullptr;
  const auto found = std::ranges::find_if(
      *waiting_, [&](const Group* rival) { return could_reclaim(*rival, lookahead); });
  if (found == waiting_->end()) return nullptr;
  reclaimer_ = *found;
  std::rotate(waiting_->begin(), found, std::next(found));
  return reclaimer_;
}

bool Rivals::could_reclaim(const Group& rival, const Lookahead& lookahead) {
  const TrackedPod& starter = *lookahead.started.front();
  if (!is_evictable_by(rival, starter) || min_runtime(rival, starter) > Duration::zero() ||
      std::ranges::count(lookahead.gone, &rival, &TrackedPod::group) > 0)
    return false;
  // What its further members could do shows only once those before them have started.
  if (const size_t seated = seated_members(context_.state, rival); seated > 0) {
    return seated < rival.ready.size() &&
           may_reclaim_(rival, context_.queues.keys().charges_of(*rival.ready.back()));
  }
  if ((work_ > kMostWork && rival.admission.missing > 1) || !may_reclaim_(rival, rival.need))
    return false;

  Transaction& transaction = taker_.attempt().transaction();
  const Transaction::Scope scope(transaction);
  for (Hold* hold : context_.state.holds.of(rival)) transaction.lift(*hold);
  Attempt attempt(transaction, context_.index, rival);
  for (std::vector<Member>& extras : choices_of_members(attempt, context_.queues, {})) {
    const Clearing next(attempt, context_.queues, std::move(extras));
    const VictimSearchResult result =
        search_victims({context_, next, [] { return HUGE_VAL; }, nullptr, &lookahead});
    work_ += result.candidates + context_.state.cluster.id_limit() / kNodesPerCandidate;
    if (result.plan) return true;
  }
  return false;
}

}  // namespace platoon
