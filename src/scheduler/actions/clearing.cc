#include "scheduler/actions/clearing.h"

#include <algorithm>

namespace platoon {
namespace {

// Unused devices count as free, even those that a member keeps from an earlier try.
bool gives_devices_twice(Layout& layout) {
  return std::ranges::any_of(layout.seats(), [&](const Assignment& seat) {
    return tracked(*seat.member.pod).request(ResourceId::kDeviceGpus) > 0 &&
           layout.cluster().state(seat.node).free(ResourceId::kDeviceGpus) < 0;
  });
}

}  // namespace

Clearing::Clearing(Attempt& attempt, const QueueTree& queues, std::vector<Member> extras)
    : attempt_(attempt),
      queues_(queues),
      extras_(std::move(extras)),
      roles_(roles_of(extras_.empty() ? attempt.members() : extras_)),
      count_(extras_.empty() ? attempt.group().admission.missing
                             : static_cast<int>(extras_.size())),
      need_(need()) {
  std::ranges::sort(extras_, {}, &Member::order);
  attempt.judge_cohorts();
}

Charges Clearing::need(std::string_view model) const {
  Charges charges;
  if (group().queue == nullptr) return charges;
  for (const Member& member : extras_) queues_.keys().add(charges, *member.pod, model);
  if (!extras_.empty()) return charges;
  for (const Pod* pod : next_pods(group())) queues_.keys().add(charges, *pod, model);
  return charges;
}

bool Clearing::is_useful(NodeId node) const {
  return std::ranges::any_of(roles_, [&](const Role& role) { return role.ranking->admits(node); });
}

bool Clearing::has_constraints() const {
  return std::ranges::any_of(
      roles_, [](const Role& role) { return !role.ranking->rules().constraints.empty(); });
}

std::optional<Seats> Clearing::seats_without(std::span<const TrackedPod* const> pods) const {
  const Transaction::Scope scope(attempt_.transaction());
  attempt_.transaction().free_unused_claims();
  for (const TrackedPod* pod : pods) attempt_.transaction().evict(*pod);
  if (queues_.why_not(group(), need_)) return std::nullopt;
  const bool fits = extras_.empty() ? attempt_.place_minimum() : attempt_.place(extras_);
  if (!fits || gives_devices_twice(attempt_.layout())) return std::nullopt;
  return attempt_.layout().undo_to(0);
}

std::optional<Seats> Clearing::seats_as_planned(std::span<const TrackedPod* const> pods,
                                                const Attempt::Nodes& nodes) const {
  const Transaction::Scope scope(attempt_.transaction());
  attempt_.transaction().free_unused_claims();
  for (const TrackedPod* pod : pods) attempt_.transaction().remove(*pod);
  if (queues_.why_not(group(), need_) || !attempt_.place_as_planned(nodes) ||
      !attempt_.cohorts().allows(attempt_.layout().seats()))
    return std::nullopt;
  return attempt_.layout().undo_to(0);
}

bool fits_when_empty(ClusterState& state, Attempt& attempt) {
  attempt.judge_cohorts();
  Transaction& transaction = attempt.transaction();
  const Transaction::Scope scope(transaction);
  for (Hold* hold : state.holds.all()) transaction.lift(*hold);
  transaction.free_unused_claims();
  Pods others;
  for (NodeId id = 0; id < state.cluster.id_limit(); ++id) {
    if (!state.cluster.exists(id)) continue;
    for (const Pod* pod : state.cluster.state(id).pods()) {
      if (!pod->belongs_to_node() && tracked(*pod).group != &attempt.group())
        others.push_back(&tracked(*pod));
    }
  }
  for (const TrackedPod* pod : others) transaction.remove(*pod);
  return attempt.place_next() || attempt.hit_search_limit();
}

std::vector<std::vector<Member>> choices_of_members(const Attempt& attempt, const Seats& vacated) {
  const Group& group = attempt.group();
  if (group.admission.missing > 0) return {{}};
  std::vector<Member> seated;
  absl::flat_hash_set<const Pod*> settled;
  for (const Assignment& seat : vacated) {
    seated.push_back(seat.member);
    settled.insert(seat.member.pod);
  }
  std::vector<std::vector<Member>> choices;
  for (const GangProgress::Pods& subgroup : group.progress.together()) {
    if (settled.contains(subgroup.front())) continue;
    settled.insert(subgroup.begin(), subgroup.end());
    std::ranges::copy(attempt.among(subgroup), std::back_inserter(choices.emplace_back(seated)));
  }
  absl::flat_hash_set<const Ranking*> roles;
  for (const Member& member : attempt.members()) {
    if (!settled.contains(member.pod) && roles.insert(member.ranking).second)
      choices.emplace_back(seated).push_back(member);
  }
  return choices;
}

}  // namespace platoon
