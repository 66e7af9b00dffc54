#include "scheduler/actions/clearing.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace platoon {
namespace {

// Each search is for all seats so far, so they must grow by a share for the sum to stay linear.
constexpr size_t kManySeats = 32;
constexpr size_t kBatchShare = 4;

// At each level of the tree of queues.
std::vector<Right> rights_of(const QueueTree& queues, const Group& group,
                             std::span<const Member> members) {
  std::vector<Right> rights;
  if (group.queue == nullptr) return rights;
  Charges need;
  for (const Member& member : members) queues.keys().add(need, *member.pod, "");
  for (const Queue* queue = group.queue; queue->parent != nullptr; queue = queue->parent) {
    QuotaTally use = queue->active;
    use.add(need);
    rights.push_back(queues.right_of(*queue, queues.judged_keys(need), use, need));
  }
  return rights;
}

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

std::vector<bool> Clearing::useful_nodes() const {
  std::vector<bool> is_useful(cluster().id_limit());
  absl::flat_hash_set<const AdmittedNodes*> seen;
  for (const Role& role : roles_) {
    const AdmittedNodes& admitted = role.ranking->evaluator().admitted();
    if (!seen.insert(&admitted).second) continue;
    for (const NodeId node : admitted.nodes()) is_useful[node] = true;
  }
  return is_useful;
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

bool Clearing::lacks_room(const Seats& seats, std::span<const TrackedPod* const> pods) const {
  if (seats.empty()) return false;
  const Transaction::Scope scope(attempt_.transaction());
  for (const TrackedPod* pod : pods) attempt_.transaction().remove(*pod);
  for (const auto& [member, node] : seats) {
    if (member.ranking->evaluator().room(cluster().state(node)) == 0) return true;
    if (!attempt_.layout().try_seat(member, node)) break;
  }
  return false;
}

bool can_never_fit(Attempt& attempt) {
  const DomainTree& tree = attempt.layout().tree();
  const int level = attempt.required_level();
  const int wanted = std::max(attempt.group().admission.missing, 1);
  absl::flat_hash_map<DomainId, int64_t> members;
  for (const Role& role : roles_of(attempt.members())) {
    const ShapeEvaluator& evaluator = role.ranking->evaluator();
    absl::InlinedVector<std::pair<const int64_t*, int64_t>, 8> needs;
    for (const Request& need : evaluator.needs()) {
      // Devices may belong to no node.
      if (need.is_for_claimed_gpus()) continue;
      needs.emplace_back(role.ranking->resources().column(need.id).allocatable.data(), need.amount);
    }
    absl::flat_hash_map<DomainId, int64_t> own;
    for (const NodeId node : evaluator.admitted().nodes()) {
      const auto is_short = [&](const auto& need) { return need.first[node] < need.second; };
      const DomainId domain = tree.domain_at(node, level);
      if (domain == kNoDomain || std::ranges::any_of(needs, is_short)) continue;
      int64_t room = role.size() - own[domain];
      for (const auto& [allocatable, amount] : needs)
        room = std::min(room, allocatable[node] / amount);
      own[domain] += room;
      members[domain] += room;
      if (members[domain] >= wanted) return false;
      attempt.layout().cluster().work().add(1);
      if (level == 0 && own[domain] == role.size()) break;
    }
  }
  return true;
}

bool fits_when_empty(ClusterState& state, Attempt& attempt) {
  if (can_never_fit(attempt)) return false;
  attempt.judge_cohorts();
  Transaction& transaction = attempt.transaction();
  const Transaction::Scope scope(transaction);
  for (Hold* hold : state.holds.all()) transaction.lift(*hold);
  transaction.free_unused_claims();
  Pods others;
  // Most gangs are small for their cluster, and fit long before all its nodes are cleared.
  const DomainTree& tree = attempt.layout().tree();
  size_t next_try = 64 + 4 * attempt.members().size();
  for (DomainId id = 0; id < tree.size(); ++id) {
    if (id == next_try && attempt.place_next()) return true;
    if (id == next_try) next_try *= 4;
    if (tree[id].node == kNoNode) continue;
    others.clear();
    for (const Pod* pod : state.cluster.state(tree[id].node).pods()) {
      if (!pod->belongs_to_node() && tracked(*pod).group != &attempt.group())
        others.push_back(&tracked(*pod));
    }
    for (const TrackedPod* pod : others) transaction.remove(*pod);
  }
  return attempt.place_next() || attempt.hit_search_limit();
}

std::vector<std::vector<Member>> choices_of_members(const Attempt& attempt, const QueueTree& queues,
                                                    const Seats& vacated) {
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
    if (settled.contains(member.pod) || !roles.insert(member.ranking).second) continue;
    std::vector<Member> more = seated;
    more.push_back(member);
    const std::vector<Member> one = more;
    const size_t most =
        roles.size() == 1 && seated.size() >= kManySeats ? seated.size() / kBatchShare : 1;
    for (auto next = &member + 1;
         more.size() < seated.size() + most && next != std::to_address(attempt.members().end());
         ++next) {
      if (next->ranking == member.ranking && !settled.contains(next->pod)) more.push_back(*next);
    }
    for (size_t count = more.size() - seated.size(); count > 1; count /= kBatchShare) {
      more.resize(seated.size() + count);
      if (rights_of(queues, group, more) == rights_of(queues, group, one)) choices.push_back(more);
    }
    choices.push_back(one);
  }
  return choices;
}

}  // namespace platoon
