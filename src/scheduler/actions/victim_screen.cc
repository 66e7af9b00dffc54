#include "scheduler/actions/victim_screen.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "scheduler/actions/held_room.h"
#include "scheduler/actions/patience.h"

namespace platoon {
namespace {

// A fair share takes a job once the taker has waited this many times the job's lead on it. With
// less, bursts of short jobs cost more work than they gain; more gains nothing.
constexpr int kWaitPerLead = 4;
// No job is safe from a fair share for ever.
constexpr Duration kLongestLead = std::chrono::days(7);

}  // namespace

VictimScreen::VictimScreen(const Context& context, const Group& taker, const Charges& need,
                           const Charges& best_need, const Lookahead* lookahead,
                           Obstacles& obstacles)
    : state_(context.state),
      queues_(context.queues),
      backlog_(context.backlog),
      taker_(taker),
      lookahead_(lookahead),
      obstacles_(obstacles),
      best_need_(best_need),
      reservation_(terms_of_guests(context.state, taker)) {
  if (taker.queue != nullptr) gpu_keys_ = queues_.keys().gpus_in(need);
  if (taker.queue != nullptr && gpu_keys_.empty()) gpu_keys_ = gpu_keys_of(queues_, taker);
  limit_own_victims(HUGE_VAL);
}

bool VictimScreen::is_closed(const TrackedPod& pod) {
  if (closed_ == nullptr || is_of_own_queue(taker_, pod) || !pod.charged_to->is_under(closed_))
    return false;
  obstacles_.is_over_share = obstacles_.is_over_share || borrows_gpus(*pod.charged_to);
  return true;
}

bool VictimScreen::lets_through(const TrackedPod& pod) {
  return !pod.is_placeholder && !pod.terminating && pod.node != kNoNode && pod.group != &taker_ &&
         !is_closed(pod) && (!needs_surplus_ || could_be_surplus(pod));
}

std::optional<Ground> VictimScreen::usual_ground(const TrackedPod& pod, bool is_alone) {
  if (is_of_own_queue(taker_, pod))
    return priority_of(pod) < taker_.priority() ? std::optional(Ground::kOutranked) : std::nullopt;
  if (!is_alone || borrows_gpus(*pod.charged_to) || gpus_of(pod) == 0) return Ground::kBorrowed;
  obstacles_.note_owed(*pod.charged_to);
  return std::nullopt;
}

// Another member may give the whole gang that ground.
bool VictimScreen::could_go_first(const TrackedPod& pod) {
  if (reservation_ != nullptr &&
      (pod.accepts_eviction || (!reservation_->guests.empty() &&
                                (pod.group != nullptr || reservation_->guests.contains(pod.uid)))))
    return true;
  const Queue* queue = pod.charged_to;
  if (queue == nullptr || !queue->bounds_runtime() || taker_.spares_overdue) return false;
  if (pod.group == nullptr) return is_overdue(std::array{&pod}, pod.started);
  return queue->spec.max_runtime || (queue == taker_.queue && pod.runtime);
}

bool VictimScreen::is_overdue(std::span<const TrackedPod* const> pods, Time started) {
  const TrackedPod& first = *pods.front();
  const Queue* queue = first.charged_to;
  if (queue == nullptr) return false;
  if (queue->spec.max_runtime && has_come(started + *queue->spec.max_runtime)) return true;
  if (!queue->spec.is_shortest_first || queue != taker_.queue ||
      priority_of(first) > taker_.priority())
    return false;
  Duration promised{};
  for (const TrackedPod* pod : pods) {
    const std::optional<Duration> own = promised_runtime(*pod);
    if (!own) return false;
    promised = std::max(promised, *own);
  }
  if (state_.run_times.requeued(first) != nullptr || !has_come(started + promised)) return false;
  // Its word has gained it something once the truth would have put it behind a job that waits. If
  // it has started without a wait, that goes only for a job that was there by then.
  const Time came_by = started - first.created > std::chrono::minutes(1) ? Time::max() : started;
  const std::vector<const Group*>& waiting = ever_older();
  const auto found = std::ranges::partition_point(
      waiting, [&](const Group* one) { return one->complete_since > came_by; });
  if (found == waiting.end() || (*found)->priority() < priority_of(first)) return false;
  const Duration lead = (*found)->order.created + (*found)->order.handicap - first.created;
  return lead < kLongestHandicap && has_come(started + lead / kHandicapPerRuntime);
}

// The jobs of the taker's queue that could start, in the order of the line, without those that came
// after one before them. The first that had come by any given time is among these.
const std::vector<const Group*>& VictimScreen::ever_older() {
  if (ever_older_) return *ever_older_;
  std::vector<const Group*>& found = ever_older_.emplace();
  for (const Group* group : backlog_.waiting_in(*taker_.queue)) {
    state_.cluster.work().add(1);
    if ((found.empty() || group->complete_since < found.back()->complete_since) &&
        group->admission.missing > 0 && could_ever_start(state_.cluster, *group) &&
        !queues_.why_not_for_user(*group, group->need))
      found.push_back(group);
  }
  return found;
}

bool VictimScreen::is_kept(const TrackedPod& pod) {
  if ((pod.is_protected || !pod.is_own) && !is_unmarked(taker_, pod)) {
    obstacles_.note_marked(pod);
    return true;
  }
  const std::vector<Budget*> budgets = state_.budgets.spent_by(pod);
  if (budgets.size() != 1) return false;
  const auto [known, added] = is_spent_.try_emplace(budgets[0]);
  if (added) known->second = state_.budgets.allowed(*budgets[0]) <= 0;
  if (added && known->second) obstacles_.budgets.insert(budgets[0]->key);
  return known->second;
}

bool VictimScreen::has_come(Time time) {
  if (time > state_.now) obstacles_.passes_at = earliest(obstacles_.passes_at, time);
  return time <= state_.now;
}

bool VictimScreen::minds_own_victims() {
  limit_own_victims(0);
  const std::pair without(closed_, needs_surplus_);
  limit_own_victims(HUGE_VAL);
  return without != std::pair(closed_, needs_surplus_);
}

void VictimScreen::limit_own_victims(double gpus) {
  const bool has_guests = reservation_ != nullptr && (!reservation_->guests.empty() ||
                                                      state_.pods.has_pods_that_accept_eviction());
  if (gpu_keys_.empty() || has_guests || queues_.has_max_runtimes()) return;
  QuotaTally gone = queues_.active_below(*taker_.queue, taker_.priority());
  for (QuotaKey key = 0; key < queues_.keys().size(); ++key) {
    if (queues_.keys()[key].is_gpu && gone[key] > gpus)
      gone.add(key, static_cast<__int128_t>(gpus - gone[key]));
  }
  closed_ = nullptr;
  needs_surplus_ = true;
  for (const Queue* queue = taker_.queue; queue != nullptr; queue = queue->parent) {
    QuotaTally use = queue->active;
    use.add(best_need_);
    use.add(gone, -1);
    const bool is_root = queue->parent == nullptr;
    const Right right =
        is_root ? Right::kNone : queues_.right_of(*queue, gpu_keys_, use, best_need_);
    if (closed_ == nullptr && (is_root || right != Right::kNone)) closed_ = queue;
    // Above its own queue, victims of the queues beside it may yet bring it within a guarantee.
    const auto is_guaranteed = [&](QuotaKey key) { return queue->guarantee[key] > 0; };
    const bool may_gain = closed_ != nullptr && closed_ != queue && !is_root &&
                          std::ranges::any_of(gpu_keys_, is_guaranteed);
    if (right == Right::kGuarantee || may_gain) needs_surplus_ = false;
  }
}

// Law 3.
bool VictimScreen::could_be_surplus(const TrackedPod& pod) {
  if (is_of_own_queue(taker_, pod)) return true;
  const Queue& queue = *pod.charged_to;
  const auto [surplus, added] = surplus_gpus_.try_emplace(&queue, 0);
  for (QuotaKey key = 0; added && key < queues_.keys().size(); ++key) {
    if (queues_.keys()[key].is_gpu && queues_.keys().is_whole(key))
      surplus->second += std::max(queue.active[key] - queues_.plain_share(queue, key), 0.0);
  }
  if (!is_at_most(gpus_of(pod), surplus->second)) {
    obstacles_.note_owed(queue);
    return false;
  }
  const Time from = pod.is_placed() ? surplus_from(pod.started) : Time::min();
  if (from > state_.now) obstacles_.note_old(pod, from);
  return from <= state_.now;
}

// Shares move with every burst of short jobs, and would cost weeks of work for minutes of
// waiting. So the taker first waits some multiple of the time that the victim had run when it
// came.
Time VictimScreen::surplus_from(Time started) const {
  const Duration patience = state_.options.policy.reclaim_patience;
  // A lookahead is to a time when all such waits are over.
  if (patience == Duration::zero() || lookahead_ != nullptr) return Time::min();

  const Duration lead = taker_.complete_since - started - patience;
  return lead <= Duration::zero()
             ? Time::min()
             : taker_.complete_since + kWaitPerLead * std::min<Duration>(lead, kLongestLead);
}

bool VictimScreen::borrows_gpus(const Queue& queue) {
  const auto [known, added] = borrows_gpus_.try_emplace(&queue, false);
  for (QuotaKey key = 0; added && key < queues_.keys().size(); ++key) {
    if (queues_.keys()[key].is_gpu && queues_.keys().is_whole(key) &&
        queues_.borrowed(queue, key, queue.active) > 0)
      known->second = true;
  }
  return known->second;
}

double VictimScreen::gpus_of(const TrackedPod& pod) {
  double millis = 0;
  for (size_t i = 0; i < pod.demand.requests.size(); ++i) {
    const auto [known, added] = millis_per_unit_.try_emplace(pod.requests[i].id);
    if (added) known->second = state_.cluster.quota_gpus({{pod.demand.requests[i].name, 1}});
    millis +=
        static_cast<double>(known->second.millis()) * static_cast<double>(pod.requests[i].value);
  }
  return millis;
}

// Roughly whether it could be a victim. It notes nothing.
bool VictimScreen::is_exposed(const TrackedPod& pod) {
  if (pod.group == &taker_ || !is_evictable_by(taker_, pod)) return false;
  if (pod.charged_to != nullptr && pod.charged_to->spec.max_runtime) return true;
  return is_of_own_queue(taker_, pod) ? priority_of(pod) < taker_.priority()
                                      : borrows_gpus(*pod.charged_to);
}

}  // namespace platoon
