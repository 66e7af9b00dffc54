#include "plugins/gang/gang.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/marks.h"
#include "plugins/gang/dialects.h"
#include "plugins/gang/leaders.h"
#include "plugins/gang/owners.h"
#include "plugins/gang/ranks.h"
#include "plugins/gang/subgroups.h"
#include "plugins/gang/topology_marks.h"

namespace platoon {
namespace {

// Beyond this a minimum is a mistake, and placeholders for it would fill the memory.
constexpr int kMaxPlaceholders = 20'000;

// What both foresee() and admit() need to know of a gang.
struct GangFacts {
  const PodGroup* object = nullptr;
  std::vector<const Pod*> pods;  // Including those that have succeeded in this run.
  Result<int> minimum;
  int started = 0;
};

// The finished pods of an earlier run under the same name must not let a new one start short.
std::vector<const Pod*> succeeded_in_this_run(const Members& members,
                                              std::span<const Pod* const> live) {
  if (!members.placed.empty() || members.succeeded.empty()) return members.succeeded;
  // A JobSet's stages are Jobs of their own.
  const auto run_of = [](const Pod& pod) {
    return pod.labels.find("jobset.sigs.k8s.io/jobset-uid")
        .value_or(pod.controller ? std::string_view(pod.controller->uid) : "");
  };
  std::set<std::string_view> runs;
  for (const Pod* pod : live) runs.insert(run_of(*pod));
  runs.erase("");
  std::vector<const Pod*> found;
  std::ranges::copy_if(members.succeeded, std::back_inserter(found),
                       [&](const Pod* pod) { return runs.contains(run_of(*pod)); });
  return found;
}

int minimum_in(const PodGroup& object, const Membership& membership) {
  if (object.dialect != Dialect::kNativeWorkload) return object.min_members;
  const std::string_view rest =
      std::string_view(membership.name).substr(membership.name.find('/') + 1);
  const auto found = object.minimums.find(rest.substr(0, rest.find('/')));
  return found == object.minimums.end() ? 1 : found->second;
}

GangFacts gather_facts(const Members& members) {
  GangFacts facts;
  for (const auto* some : {&members.ready, &members.blocked, &members.placed})
    facts.pods.insert(facts.pods.end(), some->begin(), some->end());
  if (!members.membership->pod_group.empty())
    facts.object = members.find<PodGroup>(members.membership->pod_group);
  // If the pods and the group object disagree, the largest minimum holds.
  facts.minimum = stated_minimum(facts.pods).map([&](int stated) {
    return std::max(
        {stated, 1, facts.object == nullptr ? 1 : minimum_in(*facts.object, *members.membership)});
  });
  const std::vector<const Pod*> succeeded = succeeded_in_this_run(members, facts.pods);
  facts.pods.insert(facts.pods.end(), succeeded.begin(), succeeded.end());
  facts.started = static_cast<int>(members.placed.size() + succeeded.size());
  return facts;
}

Cause describe_missing_members(const Members& members, const Owner& owner, int minimum,
                               int present) {
  const int existing = present + static_cast<int>(members.blocked.size());
  if (existing >= minimum) {
    const Pod& blocked = *members.blocked.front();
    return cause::MemberNotReady{present, minimum, blocked.name,
                                 blocked.gates.empty() ? "" : blocked.gates.front(),
                                 blocked.unsupported};
  }
  cause::MissingMembers missing{existing, minimum};
  if (owner.workload != nullptr && owner.workload->most_pods < minimum) {
    missing.hint =
        fmt::format("The {} never has more than {} at once", owner.name, owner.workload->most_pods);
  } else if (members.membership->id.starts_with("pod/")) {
    missing.hint =
        fmt::format("A pod without a controller joins others by the label {}", marks::kGroup);
  }
  return missing;
}

void read_object(const PodGroup& object, const Members& members, Admission& admission) {
  admission.permit_timeout = object.permit_timeout;
  admission.created = object.created;
  admission.queue = object.queue;
  admission.is_protected =
      object.is_protected || object.annotations.find(marks::kDoNotPreempt) == "true";
  admission.may_roll_back =
      admission.may_roll_back && object.annotations.find(marks::kRollback) != "false";
  const auto* priority =
      object.priority_class.empty() ? nullptr : members.find<PriorityClass>(object.priority_class);
  if (priority != nullptr) admission.priority = priority->value;
}

// The role of the leader without which the gang would start, or "". Some operators make the leader
// only once the workers run, and those must not wait for it.
std::string_view awaited_leader(const GangFacts& facts, const Members& members, const Owner& owner,
                                const GangSpec& whole) {
  if (facts.object == nullptr || facts.started > 0 || members.ready.empty() ||
      !whole.leaders.empty() || is_staged(*members.ready.front(), owner))
    return "";
  return promised_leader(*members.ready.front(), owner, *facts.object);
}

// The error says which mark makes no sense.
Result<GangSpec> read_spec(const GangFacts& facts, const Members& members) {
  if (!facts.minimum) return fail(facts.minimum.error());
  Result<GangSpec> spec = read_topology_marks(facts.pods);
  if (!spec || facts.object == nullptr) return spec;
  const Result<void> added = add_subgroups(*facts.object, members, *spec);
  if (!added) return fail(added.error());
  return spec;
}

}  // namespace

std::optional<Membership> Gang::membership(const Pod& pod) const { return membership_of(pod); }

std::vector<Pod> Gang::foresee(const Members& members) const {
  if (members.ready.empty() || !members.blocked.empty()) return {};
  GangFacts facts = gather_facts(members);
  const int late =
      facts.minimum.value_or(0) - facts.started - static_cast<int>(members.ready.size());
  if (late <= 0 || late > kMaxPlaceholders ||
      (facts.object == nullptr && !members.membership->pod_group.empty()))
    return {};
  const Owner owner = owner_of(*members.ready.front(), members);
  if (!is_staged(*members.ready.front(), owner) ||
      (owner.workload != nullptr && owner.workload->most_pods < *facts.minimum))
    return {};
  sort_by_rank(facts.pods);
  return expected_members(facts.pods, owner, late);
}

Admission Gang::admit(const Members& members) const {
  GangFacts facts = gather_facts(members);
  sort_by_rank(facts.pods);
  Admission admission{.minimum = facts.minimum.value_or(1), .started = facts.started};
  admission.missing = std::max(admission.minimum - facts.started, 0);
  admission.may_roll_back = std::ranges::none_of(facts.pods, [](const Pod* pod) {
    return pod->annotations.find(marks::kRollback) == "false";
  });

  if (facts.object != nullptr) read_object(*facts.object, members, admission);

  Result<GangSpec> spec = read_spec(facts, members);
  admission.whole = spec ? std::move(*spec) : GangSpec{.members = number_ranks(facts.pods)};
  admission.whole.leaders = leaders_among(facts.pods, admission.minimum);
  add_clique_rule(members, admission.whole.topology);

  const std::string& key = members.membership->pod_group;
  const auto ready = static_cast<int>(members.ready.size());
  const Owner owner = ready == 0 ? Owner() : owner_of(*members.ready.front(), members);
  admission.is_evicted_at_a_cost = owner.workload != nullptr && owner.workload->fails_on_eviction;
  if (!spec) {
    admission.wait = {WaitReason::kUnsupported, spec.error().message};
  } else if (!key.empty() && facts.object == nullptr) {
    const bool is_workload = key.starts_with(key_prefix(Dialect::kNativeWorkload));
    admission.wait = {WaitReason::kWaitingForMembers,
                      fmt::format("The {} {} does not exist", is_workload ? "Workload" : "PodGroup",
                                  key.substr(key.find('/') + 1))};
  } else if (ready < admission.missing && !admission.whole.has_subgroups()) {
    // With subgroups, the engine says which of them is short.
    admission.wait = {
        WaitReason::kWaitingForMembers,
        describe_missing_members(members, owner, admission.minimum, facts.started + ready)};
  } else if (const std::string_view role = awaited_leader(facts, members, owner, admission.whole);
             !role.empty()) {
    admission.wait = {WaitReason::kWaitingForMembers,
                      fmt::format("The gang's {} does not exist yet", role)};
  }
  return admission;
}

}  // namespace platoon
