// What one engine tells another that has the same objects.

#include "scheduler/actions/held_room.h"
#include "scheduler/engine/engine.h"

namespace platoon {
namespace {

// Of the jobs that only ask for a reservation. The next engine tries the rest at once.
constexpr size_t kMostAsking = 500;

EngineMemory::Hold remembered(const Hold& hold, const PodCache& pods) {
  const Group& owner = *hold.owner;
  EngineMemory::Hold saved{std::string(hold.kind->name),
                           hold.kind->keeps_turn,
                           owner.key,
                           owner.title(),
                           owner.history.owner,
                           owner.queue == nullptr ? "" : owner.queue->spec.name,
                           owner.priority(),
                           hold.span.from,
                           hold.span.until};
  for (const TrackedPod& placeholder : hold.placeholders) {
    EngineMemory::Seat& seat =
        saved.seats.emplace_back(EngineMemory::Seat{placeholder.uid, pods.node_name(placeholder)});
    const TrackedPod* pod = pods.find(placeholder.uid);
    if (pod != nullptr && pod->stage == Stage::kWaiting) continue;
    for (const Resource& request : placeholder.demand.requests)
      seat.requests[request.name] = request.amount;
  }
  return saved;
}

EngineMemory::Reservation remembered(const std::string& key, const Reservation& record) {
  EngineMemory::Reservation saved{key,
                                  record.formed_at.value_or(Time::min()),
                                  record.is_guaranteed,
                                  record.blockers,
                                  {},
                                  record.victims,
                                  record.passed_by,
                                  record.inherited_wait,
                                  record.told_start,
                                  record.planned_at,
                                  record.plan_again_at,
                                  record.lapses_at};
  for (const auto& [uid, loan] : record.guests)
    saved.guests.push_back({uid, loan.end, loan.is_agreed});
  return saved;
}

Reservation recalled(const EngineMemory::Reservation& saved) {
  Reservation record{.is_guaranteed = saved.is_guaranteed,
                     .blockers = saved.blockers,
                     .victims = saved.victims,
                     .passed_by = saved.passed_by,
                     .inherited_wait = saved.inherited_wait,
                     .told_start = saved.told_start,
                     .planned_at = saved.planned_at,
                     .plan_again_at = saved.plan_again_at,
                     .lapses_at = saved.lapses_at};
  if (saved.formed_at != Time::min()) record.formed_at = saved.formed_at;
  for (const auto& [uid, end, is_agreed] : saved.guests) record.guests[uid] = {end, is_agreed};
  return record;
}

// The others follow from the pods, or from the stored moves.
const HoldKind* kind_to_recall(const EngineMemory::Hold& saved) {
  for (const HoldKind* kind : {&kReservationHold, &kSeatsHold, &kKeptHold, &kExpectedHold}) {
    if (kind->name == saved.kind && kind->keeps_turn == saved.keeps_turn) return kind;
  }
  return nullptr;
}

}  // namespace

EngineMemory Scheduler::Engine::memory() const {
  EngineMemory memory;
  for (const Hold* hold : state_.holds.all()) {
    if (hold->kind != &kSearchHold && (hold->owner->membership || !hold->owner->pods.empty()))
      memory.holds.push_back(remembered(*hold, state_.pods));
  }
  for (const auto& [key, record] : state_.reservations) {
    if (record.formed_at || memory.reservations.size() < kMostAsking)
      memory.reservations.push_back(remembered(key, record));
  }
  for (const auto& pod : state_.pods.pods()) {
    if (pod->seems_endless) memory.endless.push_back(pod->uid);
  }
  std::ranges::sort(memory.endless);
  state_.run_times.remember(memory);
  for (const auto& action : actions_) action->remember(memory);
  return memory;
}

// The groups are known only after their first review.
void Scheduler::Engine::recall_holds() {
  if (!recalled_) return;
  const std::shared_ptr<const EngineMemory> memory = std::move(recalled_);
  for (const std::string& uid : memory->endless) {
    if (TrackedPod* pod = state_.pods.find(uid)) pod->seems_endless = true;
  }
  for (const EngineMemory::Reservation& saved : memory->reservations) {
    const auto group = state_.pods.groups().find(saved.group);
    if (group != state_.pods.groups().end() && (*group)->is<Queued>() &&
        (*group)->order.kind == QueueKey::Kind::kMinimum)
      state_.reservations[saved.group] = recalled(saved);
  }
  for (const EngineMemory::Hold& saved : memory->holds) {
    if (saved.until > state_.now) recall_hold(saved);
  }
}

void Scheduler::Engine::recall_hold(const EngineMemory::Hold& saved) {
  const HoldKind* kind = kind_to_recall(saved);
  const auto found = state_.pods.groups().find(saved.group);
  Group* group = found == state_.pods.groups().end() ? nullptr : found->get();
  const bool needs_keeper = kind == &kKeptHold && saved.group == '/' + saved.job &&
                            saved.job.find('/') != std::string::npos;
  // A gang that was repaired while the memory was on its way must not hold its room twice.
  const auto record = state_.reservations.find(saved.group);
  const bool has_reserved = record != state_.reservations.end() && record->second.formed_at;
  const bool is_wanted = kind == &kReservationHold ? has_reserved
                         : needs_keeper            ? !has_running_gang(saved.job)
                                        : group != nullptr && group->admission.missing > 0;
  if (kind == nullptr || !is_wanted || (group != nullptr && !state_.holds.of(*group).empty()))
    return;

  std::deque<TrackedPod> absent;
  std::vector<PodOnNode> seats;
  for (const EngineMemory::Seat& seat : saved.seats) {
    const NodeId node = state_.cluster.find(seat.node);
    const TrackedPod* pod = state_.pods.find(seat.pod);
    if (node == kNoNode || !state_.cluster.exists(node)) return;
    if (pod == nullptr || pod->group != group || pod->stage != Stage::kWaiting) {
      if (seat.requests.empty()) return;
      const std::string ns = saved.job.substr(0, saved.job.find('/'));
      TrackedPod& made = absent.emplace_back(TrackedPod{Pod{.uid = seat.pod, .ns = ns}});
      for (const auto& [name, amount] : seat.requests)
        set_amount(made.demand.requests, name, amount);
      made.requests = state_.cluster.amounts_of(made.demand);
      made.charged_to = queues_.queue_for(saved.queue, ns);
      pod = &made;
    }
    seats.push_back({pod, node});
  }
  if (seats.empty()) return;
  if (needs_keeper) {
    group = &state_.pods.keeper_for(saved.job);
    group->profile = &options_.profiles.front();
    group->queue = queues_.queue_for(saved.queue, group->ns);
    group->order.negated_priority = -int64_t{saved.priority};
    group->history.owner = saved.owner;
  }
  state_.holds.add(*group, *kind, {saved.from, saved.until}, seats);
  expire_holds(*group);
}

bool Scheduler::Engine::has_running_gang(const std::string& job) const {
  return std::ranges::any_of(state_.pods.groups(), [&](const auto& group) {
    return !group->placed.empty() && group->name() == job;
  });
}

}  // namespace platoon
