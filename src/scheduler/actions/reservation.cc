#include "scheduler/actions/reservation.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "scheduler/actions/victim_search.h"
#include "scheduler/placement/fences.h"
#include "scheduler/state/health/deadlines.h"

namespace platoon {
namespace {

constexpr size_t kMostEndlessNamed = 4;

bool is_within_share(const QueueTree& queues, const Group& group, const QuotaTally& use,
                     bool has_waited_long) {
  const Queue& queue = *group.queue;
  return std::ranges::all_of(queues.judged_keys(group.need), [&](QuotaKey key) {
    return is_at_most(use[key],
                      std::max({queue.guarantee[key], queues.claimable_share(queue, key),
                                has_waited_long ? queues.beside_guarantees(queue, key) : 0}));
  });
}

std::optional<Time> stated_end(const TrackedPod& pod, Time now) {
  if (!has_stated_end(pod, now)) return std::nullopt;
  return pod.terminating ? std::max(pod.leaves_by.value_or(now), now)
                         : pod.started + stated_runtime(pod).value_or(Duration());
}

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

bool fits_share_alone(const QueueTree& queues, const Group& group, bool has_waited_long) {
  QuotaTally use;
  use.add(group.need);
  return group.queue == nullptr || is_within_share(queues, group, use, has_waited_long);
}

std::set<std::string> victims_once_ripe(const Context& context, Attempt& attempt,
                                        const Diagnosis& why) {
  const auto is_youth = [](const Cause& one) {
    const auto* shield = std::get_if<cause::VictimsProtected>(&one);
    return shield != nullptr && shield->kind == cause::VictimsProtected::Kind::kTooYoung;
  };
  const Group& group = attempt.group();
  if (group.queue == nullptr || std::ranges::none_of(why.causes, is_youth) ||
      context.queues.right_of(group) != Right::kGuarantee)
    return {};
  const Clearing taker(attempt, context.queues);
  const VictimSearchResult result = search_victims({.context = context,
                                                    .taker = taker,
                                                    .outsized_above = [] { return HUGE_VAL; },
                                                    .takes_young = true});
  std::set<std::string> uids;
  for (const TrackedPod* pod : result.plan ? result.plan->victims : Pods()) uids.insert(pod->uid);
  return uids;
}

ReservationPlanner::ReservationPlanner(const Context& context, Attempt& attempt,
                                       const Reservation& record, bool has_waited_long, Ends ends)
    : context_(context),
      state_(context.state),
      group_(attempt.group()),
      record_(record),
      clearing_(attempt, context.queues),
      time_needed_(time_needed(next_pods(group_))) {
  // Pods elsewhere count for its queue, and for its rules about other pods.
  const bool looks_everywhere = group_.queue != nullptr || clearing_.has_constraints();
  const std::vector<bool> is_useful = clearing_.useful_nodes();
  for (NodeId id = 0; id < state_.cluster.id_limit(); ++id) {
    if (!state_.cluster.exists(id) || !(looks_everywhere || is_useful[id])) continue;
    state_.cluster.work().add(10 * std::ssize(state_.cluster.state(id).pods()));
    for (const Pod* listed : state_.cluster.state(id).pods()) {
      const TrackedPod& pod = tracked(*listed);
      if (pod.is_placeholder || pod.belongs_to_node() || pod.group == &group_) continue;
      if (ends == Ends::kStated) {
        if (const std::optional<Time> end = stated_end(pod, state_.now))
          departures_.push_back({*end, &pod, false});
      } else if (const std::optional<Departure> departure = departure_of(pod)) {
        departures_.push_back(*departure);
      } else {
        endless_.push_back(&pod);
      }
    }
  }
  // Pods that end together go node by node, so that the first few free whole nodes.
  const DomainTree& tree = attempt.layout().tree();
  std::ranges::sort(departures_, [&](const Departure& a, const Departure& b) {
    if (a.at != b.at) return a.at < b.at;
    if (a.pod->node != b.pod->node)
      return tree.domain_of(a.pod->node) < tree.domain_of(b.pod->node);
    return a.pod->uid < b.pod->uid;
  });
  share_ends_ = ends_for_share(has_waited_long);
}

std::optional<ReservationPlanner::Departure> ReservationPlanner::departure_of(
    const TrackedPod& pod) {
  if (pod.seems_endless && !record_.victims.contains(pod.uid)) return std::nullopt;
  GpuAmount gpus;
  if (pod.group == nullptr) {
    gpus = job_gpus(pod, state_.cluster);
  } else {
    const auto [known, added] = gang_gpus_.try_emplace(pod.group);
    if (added) known->second = job_gpus(pod, state_.cluster);
    gpus = known->second;
  }
  const std::optional<Time> end = state_.run_times.expected_end(pod, gpus, state_.now);
  const std::optional<Time> eviction = evictable_at(pod);
  if (eviction && (!end || *eviction < *end)) return Departure{*eviction, &pod, true};
  return end ? std::optional(Departure{*end, &pod, false}) : std::nullopt;
}

// Only some borrowers may go, so only its guests and its chosen victims count.
std::optional<Time> ReservationPlanner::evictable_at(const TrackedPod& pod) const {
  std::optional<Time> from;
  const auto still_borrows = [&] {
    return pod.charged_to != nullptr && pod.charged_to != group_.queue &&
           context_.queues.right_of(pod, *group_.queue) != Right::kGuarantee;
  };
  if (const auto guest = record_.guests.find(pod.uid); guest != record_.guests.end()) {
    if (guest->second.is_agreed || (record_.is_guaranteed && still_borrows()))
      from = guest->second.end;
  }
  if (record_.victims.contains(pod.uid) && still_borrows()) from = state_.now;
  if (pod.charged_to != nullptr && pod.charged_to->spec.max_runtime && !group_.spares_overdue)
    from = earliest(from, pod.started + *pod.charged_to->spec.max_runtime);
  if ((pod.charged_to == group_.queue && priority_of(pod) < group_.priority()) ||
      steps_aside_for(context_.queues, group_, pod))
    from = state_.now;
  if (!from || !state_.options.policy.evicts || !group_.may_preempt() ||
      !is_evictable_by(group_, pod) || !state_.budgets.spent_by(pod).empty())
    return std::nullopt;
  return std::max({*from, state_.now, pod.started + min_runtime(group_, pod)});
}

std::optional<size_t> ReservationPlanner::ends_for_share(bool has_waited_long) const {
  if (group_.queue == nullptr) return 0;
  QuotaTally use = group_.queue->active;
  use.add(group_.need);
  if (is_within_share(context_.queues, group_, use, has_waited_long)) return 0;
  for (size_t i = 0; i < departures_.size(); ++i) {
    const TrackedPod& pod = *departures_[i].pod;
    if (pod.charged_to != group_.queue || pod.terminating) continue;
    use.add(context_.queues.keys().charges_of(pod), -1);
    if (is_within_share(context_.queues, group_, use, has_waited_long)) return i + 1;
  }
  return std::nullopt;
}

Pods ReservationPlanner::first_pods(size_t count) const {
  Pods pods;
  for (const Departure& departure : std::span(departures_).first(count))
    pods.push_back(departure.pod);
  return pods;
}

bool ReservationPlanner::closes_too_soon(NodeId node, Time start) const {
  return state_.cluster.state(node).node().health.closes_at.value_or(Time::max()) <
         start + time_needed_;
}

bool ReservationPlanner::meets_a_window(const ReservationPlan& plan) const {
  return std::ranges::any_of(
      plan.seats, [&](const Assignment& seat) { return closes_too_soon(seat.node, plan.start); });
}

// Without the nodes that close too soon the start may be later, and so rule out more.
std::optional<ReservationPlan> ReservationPlanner::plan() {
  constexpr int kMostPlans = 4;
  Fences fences(clearing_.attempt().transaction());
  for (int plans = 0; plans < kMostPlans; ++plans) {
    std::optional<ReservationPlan> next = plan_on_open_nodes();
    if (!next || !meets_a_window(*next)) return next;
    for (NodeId id = 0; id < state_.cluster.id_limit(); ++id) {
      if (closes_too_soon(id, next->start)) fences.close(id);
    }
  }
  return std::nullopt;
}

std::optional<ReservationPlan> ReservationPlanner::plan_on_open_nodes() {
  RoomEstimate room(clearing_);
  const size_t least = share_ends_.value_or(0);
  size_t count = 0;
  // Pods that end at one time all count, which leaves the most choice.
  const auto needs_next = [&] {
    return count < least || !room.is_enough() ||
           (count > 0 && departures_[count].at == departures_[count - 1].at);
  };
  for (; count < departures_.size() && needs_next(); ++count) room.release(*departures_[count].pod);
  if (!room.is_enough()) return std::nullopt;
  if (std::optional<Seats> seats = seats_on_latest(count, room))
    return complete(*std::move(seats), count);

  // The real filters need more. Doubling first keeps the cost in step with the answer.
  size_t too_few = count;
  std::optional<Seats> seats = clearing_.seats_without(first_pods(count));
  for (size_t step = 1; !seats; step *= 2) {
    if (count == departures_.size()) return std::nullopt;
    too_few = count;
    count = std::min(count + step, departures_.size());
    seats = clearing_.seats_without(first_pods(count));
  }
  while (count - too_few > 1) {
    const size_t middle = (too_few + count) / 2;
    std::optional<Seats> sooner = clearing_.seats_without(first_pods(middle));
    (sooner ? count : too_few) = middle;
    if (sooner) seats = std::move(sooner);
  }
  return complete(*std::move(seats), count);
}

// Of the nodes that have room by then, those that come free last would idle least.
std::optional<Seats> ReservationPlanner::seats_on_latest(size_t count, const RoomEstimate& room) {
  absl::flat_hash_map<NodeId, Time> frees_at;
  for (const Departure& departure : std::span(departures_).first(count))
    frees_at[departure.pod->node] = departure.is_eviction ? Time::min() : departure.at;
  const DomainTree& tree = clearing_.attempt().layout().tree();
  std::vector<std::pair<Time, NodeId>> open;
  for (DomainId id = 0; id < tree.size(); ++id) {
    const NodeId node = tree[id].node;
    if (node == kNoNode || room.room_for(0, node) == 0) continue;
    const auto found = frees_at.find(node);
    open.emplace_back(found == frees_at.end() ? state_.now : found->second, node);
  }
  std::ranges::stable_sort(open, std::greater(), &std::pair<Time, NodeId>::first);

  // The hardest role chooses the nodes.
  Fences fences(clearing_.attempt().transaction());
  int64_t missing = std::min(clearing_.roles()[0].size(), clearing_.count());
  NodeSet chosen;
  for (const auto& [time, node] : open) {
    if (missing > 0) {
      chosen.insert(node);
      missing -= room.room_for(0, node);
    } else if (clearing_.roles()[0].ranking->room_now(node) > 0) {
      fences.close(node);
    }
  }
  Pods pods = first_pods(count);
  std::erase_if(pods, [&](const TrackedPod* pod) { return !chosen.contains(pod->node); });
  return clearing_.seats_without(pods);
}

ReservationPlan ReservationPlanner::complete(Seats seats, size_t count) const {
  struct Held {
    GpuAmount wanted;
    GpuAmount idle;
  };
  ReservationPlan plan{std::move(seats), state_.now};
  std::ranges::sort(plan.seats, {}, [](const Assignment& seat) { return seat.member.order; });
  absl::flat_hash_map<NodeId, Held> nodes;
  for (const Assignment& seat : plan.seats)
    nodes[seat.node].wanted += state_.cluster.gpus_of(*seat.member.pod);

  const std::span<const Departure> gone = std::span(departures_).first(count);
  const bool waits_for_quota = context_.queues.why_not(group_, group_.need).has_value();
  QuotaTally use = group_.queue != nullptr ? group_.queue->active : QuotaTally();
  for (size_t i = 0; i < gone.size(); ++i) {
    const TrackedPod& pod = *gone[i].pod;
    const bool is_own = group_.queue != nullptr && pod.charged_to == group_.queue;
    if (is_own && !pod.terminating) {
      use.add(
          context_.queues.keys().charges_of(pod, state_.cluster.state(pod.node).node().gpu_model),
          -1);
    }
    if (!nodes.contains(pod.node) && !waits_for_quota && !(is_own && i < share_ends_.value_or(0)))
      continue;
    plan.blockers.push_back(&pod);
    plan.start = gone[i].at;
  }
  // A rule about pods on other nodes is what it waits for.
  if (plan.blockers.empty() && count > 0) {
    plan.blockers = first_pods(count);
    plan.start = gone.back().at;
  }
  if (group_.queue != nullptr) {
    for (const Assignment& seat : plan.seats) {
      use.add(context_.queues.keys().charges_of(*seat.member.pod,
                                                state_.cluster.state(seat.node).node().gpu_model));
    }
    plan.is_guaranteed =
        context_.queues.right_of(*group_.queue, context_.queues.judged_keys(group_.need), use) ==
        Right::kGuarantee;
  }

  const auto idle_from = [&](Time time, Held& held, GpuAmount gpus) {
    const GpuAmount more = std::min(gpus, held.wanted - held.idle);
    held.idle += more;
    plan.idle_gpu_seconds +=
        more.as_double() * seconds(std::max(plan.start - time, Duration::zero()));
  };
  for (const Assignment& seat : plan.seats) {
    Held& held = nodes[seat.node];
    if (held.idle == 0) idle_from(state_.now, held, state_.cluster.state(seat.node).free_gpus());
  }
  for (const Departure& departure : gone) {
    const auto held = nodes.find(departure.pod->node);
    if (held != nodes.end() && !departure.is_eviction)
      idle_from(departure.at, held->second, state_.cluster.gpus_of(*departure.pod));
  }
  return plan;
}

std::optional<ReservationPlan> ReservationPlanner::review(const Hold& hold) {
  Attempt::Nodes nodes;
  for (const TrackedPod& placeholder : hold.placeholders) {
    if (const TrackedPod* pod = state_.pods.find(placeholder.uid)) nodes[pod] = placeholder.node;
  }
  const std::set<std::string_view> awaited(record_.blockers.begin(), record_.blockers.end());
  Pods pods;
  size_t count = 0;
  for (size_t i = 0; i < departures_.size(); ++i) {
    const TrackedPod* pod = departures_[i].pod;
    if (!awaited.contains(pod->uid) && !record_.guests.contains(pod->uid)) continue;
    pods.push_back(pod);
    count = i + 1;
  }
  std::optional<Seats> seats = clearing_.seats_as_planned(pods, nodes);
  if (!seats) return std::nullopt;
  ReservationPlan plan = complete(*std::move(seats), count);
  plan.blockers = std::move(pods);
  return plan;
}

std::vector<std::string> ReservationPlanner::endless_jobs() {
  Pods all = first_pods(departures_.size());
  all.insert(all.end(), endless_.begin(), endless_.end());
  if (endless_.empty()) return {};
  // Most gangs are small for their cluster, and fit long before all its nodes are cleared.
  const DomainTree& tree = clearing_.attempt().layout().tree();
  std::optional<Seats> seats;
  for (size_t end = 256 + 4 * group_.ready.size(); !seats && end < tree.size(); end *= 4) {
    Pods some;
    std::ranges::copy_if(all, std::back_inserter(some),
                         [&](const TrackedPod* pod) { return tree.domain_of(pod->node) < end; });
    seats = clearing_.seats_without(some);
  }
  if (!seats) seats = clearing_.seats_without(all);
  if (!seats) return {};
  const NodeSet nodes = nodes_of(*seats);
  std::set<std::string> names;
  for (const TrackedPod* pod : endless_) {
    if (nodes.contains(pod->node) || !has_share())
      names.insert(pod->group != nullptr ? pod->group->title() : pod->key());
    if (names.size() > kMostEndlessNamed) names.erase(std::prev(names.end()));
  }
  return {names.begin(), names.end()};
}

}  // namespace platoon
