// What must hold between two cycles.

#include "scheduler/engine/engine.h"

namespace platoon {
namespace {

// Each pod and placeholder is on the node that it says it uses, and nothing else is on any.
std::string audit_nodes(const ClusterState& state) {
  absl::flat_hash_map<const Pod*, NodeId> expected;
  for (const auto& pod : state.pods.pods()) {
    const bool uses_node = pod->stage != Stage::kWaiting && pod->stage != Stage::kSucceeded;
    if (uses_node != (pod->node != kNoNode))
      return "the stage and node of " + pod->key() + " disagree";
    if (uses_node) expected[pod.get()] = pod->node;
  }
  for (const Hold* hold : state.holds.all()) {
    if (hold->is_lifted) return "a hold of " + hold->owner->key + " is still lifted";
    for (const TrackedPod& placeholder : hold->placeholders)
      expected[&placeholder] = placeholder.node;
  }
  for (NodeId id = 0; id < state.cluster.id_limit(); ++id) {
    for (const Pod* pod : state.cluster.state(id).pods()) {
      const auto entry = expected.extract(pod);
      if (!entry || entry.mapped() != id)
        return "a pod is left on " + state.cluster.state(id).node().name;
    }
  }
  return expected.empty() ? "" : "a pod is missing from its node";
}

std::string audit_group(const Group& group, const ClusterState& state) {
  if (group.pods.empty() && (!group.is_keeper || state.holds.of(group).empty()))
    return "has no pods";
  if (group.is<Queued>()) return "was never served";
  if (group.is<Unschedulable>() != (group.equivalence_class != nullptr))
    return "is in the backlog in the wrong state";
  const bool has_seats = std::ranges::any_of(
      group.pods, [](const TrackedPod* pod) { return pod->stage == Stage::kAtPermit; });
  if (has_seats != group.is<AtPermit>()) return "has seats at permit in the wrong state";
  for (const Hold* hold : state.holds.of(group)) {
    if (hold->kind->is_plan && !group.is<Unschedulable>()) return "has a plan, and does not wait";
    if (hold->span.until <= state.now) return "has a hold past its end";
  }
  return "";
}

}  // namespace

std::string Scheduler::Engine::audit(bool is_done) const {
  for (std::string broken : {audit_nodes(state_), state_.cluster.audit(), state_.pods.audit(),
                             state_.evictions.audit()}) {
    if (!broken.empty()) return broken;
  }
  if (!is_done) return "";
  for (const auto& group : state_.pods.groups()) {
    const std::string broken = audit_group(*group, state_);
    if (!broken.empty()) return "the group " + group->key + ' ' + broken;
  }
  return "";
}

}  // namespace platoon
