#include "plugins/gang/gang.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/marks.h"
#include "plugins/gang/dialects.h"
#include "plugins/gang/formation.h"
#include "plugins/gang/owners.h"
#include "plugins/gang/ranks.h"
#include "plugins/gang/subgroups.h"

namespace platoon {
namespace {

// Beyond this a minimum is a mistake, and placeholders for it would fill the memory.
constexpr int kMostExpected = 20'000;

// What both stages work out first.
struct Roll {
  const PodGroup* object = nullptr;
  std::vector<const Pod*> pods;  // With those that have succeeded in this run.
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

Roll call_roll(const Members& members) {
  Roll roll;
  for (const auto* some : {&members.ready, &members.blocked, &members.placed})
    roll.pods.insert(roll.pods.end(), some->begin(), some->end());
  if (!members.membership->pod_group.empty())
    roll.object = members.find<PodGroup>(members.membership->pod_group);
  // If they disagree, the largest number holds.
  roll.minimum = stated_minimum(roll.pods).map([&](int stated) {
    return std::max(
        {stated, 1, roll.object == nullptr ? 1 : minimum_in(*roll.object, *members.membership)});
  });
  const std::vector<const Pod*> succeeded = succeeded_in_this_run(members, roll.pods);
  roll.pods.insert(roll.pods.end(), succeeded.begin(), succeeded.end());
  roll.started = static_cast<int>(members.placed.size() + succeeded.size());
  return roll;
}

std::string why_short(const Members& members, const Owner& owner, int minimum, int present) {
  const int existing = present + static_cast<int>(members.blocked.size());
  if (existing >= minimum) {
    const Pod& blocked = *members.blocked.front();
    const std::string cause = blocked.gates.empty()
                                  ? "cannot be scheduled. " + blocked.unsupported
                                  : "is behind the scheduling gate " + blocked.gates.front();
    return fmt::format("{} of {} members are ready: {} {}", present, minimum, blocked.name, cause);
  }
  std::string message = fmt::format("{} of {} members exist", existing, minimum);
  if (owner.workload != nullptr && owner.workload->most_pods < minimum) {
    message += fmt::format(". The {} never has more than {} at once", owner.name,
                           owner.workload->most_pods);
  } else if (members.membership->id.starts_with("pod/")) {
    message +=
        fmt::format(". A pod without a controller joins others by the label {}", marks::kGroup);
  }
  return message;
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

}  // namespace

std::optional<Membership> Gang::membership(const Pod& pod) const { return membership_of(pod); }

std::vector<Pod> Gang::foresee(const Members& members) const {
  if (members.ready.empty() || !members.blocked.empty()) return {};
  Roll roll = call_roll(members);
  const int late = roll.minimum.value_or(0) - roll.started - static_cast<int>(members.ready.size());
  if (late <= 0 || late > kMostExpected ||
      (roll.object == nullptr && !members.membership->pod_group.empty()))
    return {};
  const Owner owner = owner_of(*members.ready.front(), members);
  if (!is_staged(*members.ready.front(), owner) ||
      (owner.workload != nullptr && owner.workload->most_pods < *roll.minimum))
    return {};
  sort_by_rank(roll.pods);
  return expected_members(roll.pods, owner, late);
}

Admission Gang::admit(const Members& members) const {
  Roll roll = call_roll(members);
  sort_by_rank(roll.pods);
  Admission admission{.minimum = roll.minimum.value_or(1), .started = roll.started};
  admission.missing = std::max(admission.minimum - roll.started, 0);
  admission.spare = std::max(roll.started - admission.minimum, 0);
  admission.may_roll_back = std::ranges::none_of(
      roll.pods, [](const Pod* pod) { return pod->annotations.find(marks::kRollback) == "false"; });

  Result<void> formed =
      roll.minimum.and_then([&](int /*minimum*/) { return read_formations(roll.pods, admission); });
  if (roll.object != nullptr) {
    read_object(*roll.object, members, admission);
    formed = formed.and_then(
        [&] { return apply_subgroups(*roll.object, members, roll.pods, admission); });
  }
  const std::string& key = members.membership->pod_group;
  const auto ready = static_cast<int>(members.ready.size());
  const Owner owner = ready == 0 ? Owner() : owner_of(*members.ready.front(), members);
  admission.is_evicted_at_a_cost =
      admission.minimum > 1 && owner.workload != nullptr && owner.workload->fails_on_eviction;
  if (!formed) {
    admission.whole = {number_ranks(roll.pods)};
    admission.wait = {WaitReason::kUnsupported, formed.error().message};
  } else if (!key.empty() && roll.object == nullptr) {
    const bool is_workload = key.starts_with(key_prefix(Dialect::kNativeWorkload));
    admission.wait = {WaitReason::kWaitingForMembers,
                      fmt::format("The {} {} does not exist", is_workload ? "Workload" : "PodGroup",
                                  key.substr(key.find('/') + 1))};
    // Without the minimum, no member is known to be spare.
    admission.spare = 0;
  } else if (ready < admission.missing && !admission.wait) {
    admission.wait = {WaitReason::kWaitingForMembers,
                      why_short(members, owner, admission.minimum, roll.started + ready)};
  }
  return admission;
}

}  // namespace platoon
