#include "scheduler/actions/moves/successors.h"

#include "scheduler/state/health/deadlines.h"

namespace platoon {
namespace {

using Replacements = absl::flat_hash_map<const Pod*, const Pod*>;

void replace_members(GangSpec& spec, const Replacements& replacements) {
  const auto replace = [&](const Pod*& pod) {
    if (const auto found = replacements.find(pod); found != replacements.end()) pod = found->second;
  };
  for (RankedPod& member : spec.members) replace(member.pod);
  std::ranges::for_each(spec.leaders, replace);
  for (GangSpec& child : spec.children) replace_members(child, replacements);
}

}  // namespace

Successors::Successors(const Context& context, const Movable& movable)
    : context_(context), movable_(movable) {
  const TrackedPod& first = *movable.pods.front();
  group_.ns = first.ns;
  group_.profile = &context.state.pods.profile_for(first);
  group_.queue = first.charged_to;
  Replacements replacements;
  for (const TrackedPod* old : movable.pods) {
    TrackedPod& pod = pods_.emplace_back(TrackedPod{Pod(*old)});
    pod.node_name.clear();
    pod.requests = old->requests;
    pod.evaluator = context.state.pods.evaluator_for(pod);
    pod.group = &group_;
    pod.charged_to = old->charged_to;
    pod.is_own = true;
    replacements[old] = &pod;
    group_.pods.insert(&pod);
    group_.ready.push_back(&pod);
    if (group_.queue != nullptr) context.queues.keys().add(group_.need, pod, "");
  }
  Admission& admission = group_.admission;
  admission.minimum = admission.missing = static_cast<int>(pods_.size());
  if (movable.gang == nullptr) {
    admission.whole.members = {{&pods_.front(), 0}};
    return;
  }
  context.state.cluster.work().add(2 * std::ssize(movable.gang->pods));
  group_.membership = movable.gang->membership;
  admission.whole = movable.gang->admission.whole;
  replace_members(admission.whole, replacements);
  for (TrackedPod* pod : movable.gang->placed) {
    if (!replacements.contains(pod)) group_.placed.push_back(pod);
  }
}

const Node& Successors::old_node(const Member& member) const {
  return context_.state.cluster.state(movable_.pods[member.order]->node).node();
}

// A job has agreed to a restart, and not to slower or less certain nodes for the rest of its run.
bool Successors::is_worse(const Seats& seats, const DomainTree& tree) const {
  const Cluster& cluster = context_.state.cluster;
  const auto is_worse_node = [&](const Assignment& seat) {
    const Node& before = old_node(seat.member);
    const Node& after = cluster.state(seat.node).node();
    return (after.gpu_model != before.gpu_model && cluster.gpus_of(*seat.member.pod) > 0) ||
           (after.is_spot && !before.is_spot) || after.health.action > before.health.action ||
           (after.health.closes_soon && !before.health.closes_soon &&
            has_no_known_end({&seat.member.pod, 1}));
  };
  if (std::ranges::any_of(seats, is_worse_node)) return true;
  for (int level = 1; movable_.gang != nullptr && level < tree.node_level(); ++level) {
    absl::flat_hash_set<DomainId> before;
    for (const TrackedPod* pod : group_.placed) {
      if (cluster.exists(pod->node)) before.insert(tree.domain_at(pod->node, level));
    }
    absl::flat_hash_set<DomainId> after = before;
    for (const TrackedPod* pod : movable_.pods) before.insert(tree.domain_at(pod->node, level));
    for (const Assignment& seat : seats) after.insert(tree.domain_at(seat.node, level));
    if (after.size() > before.size()) return true;
  }
  return false;
}

bool Successors::place(Transaction& transaction, std::vector<PodOnNode>& seats) {
  if (context_.queues.why_not(group_, group_.need)) return false;
  Attempt attempt(transaction, context_.index, group_);
  const Cluster& cluster = transaction.cluster();
  std::vector<Member> members = attempt.members();
  for (Member& member : members) {
    if (cluster.has_several_gpu_models() && cluster.gpus_of(*member.pod) > 0)
      member = attempt.confined(member, {"", old_node(member).gpu_model});
  }
  if (!attempt.place(members)) return false;
  // The seats must outlast the attempt.
  Seats placed = attempt.layout().undo_to(0);
  if (is_worse(placed, attempt.layout().tree())) return false;
  std::ranges::sort(placed, {}, [](const Assignment& seat) { return seat.member.order; });
  for (const auto& [member, node] : placed) {
    transaction.place(pods_[member.order], node);
    seats.push_back({movable_.pods[member.order], node});
  }
  return true;
}

}  // namespace platoon
