#include "plugins/gang/gang.h"

#include <algorithm>

#include <fmt/core.h>

#include "model/integer.h"
#include "model/marks.h"
#include "plugins/gang/formation.h"
#include "plugins/gang/ranks.h"

namespace platoon {
namespace {

// scheduler-plugins' label, and the one that it had before v0.26.
std::optional<std::string_view> pod_group_of(const Pod& pod) {
  for (const std::string_view key :
       {"scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io"}) {
    if (const auto name = pod.labels.find(key); name && !name->empty()) return name;
  }
  return std::nullopt;
}

Membership by_controller(const Pod& pod) {
  if (!pod.controller) return {"pod/" + pod.uid, pod.name};
  const Controller& owner = *pod.controller;
  const std::string suffix = fmt::format("-{}", pod.labels.find("pod-template-hash").value_or(""));
  if (owner.kind == "ReplicaSet" && suffix.size() > 1 && owner.name.ends_with(suffix)) {
    const std::string deployment = owner.name.substr(0, owner.name.size() - suffix.size());
    return {"deployment/" + deployment, deployment};
  }
  return {fmt::format("{}/{}/{}", owner.kind, owner.name, owner.uid), owner.name};
}

// If the members disagree, the largest number holds.
Result<int> minimum_of(const Members& members, std::span<const Pod* const> live) {
  int minimum = members.pod_group == nullptr ? 1 : std::max(members.pod_group->min_members, 1);
  for (const Pod* pod : live) {
    const auto text = pod->annotations.find(marks::kMinMembers);
    if (!text) continue;
    const int64_t number = parse_integer(*text).value_or(0);
    if (number < 1 || number > std::numeric_limits<int>::max()) {
      return fail(fmt::format("The annotation {} of pod {} is \"{}\", not a number above 0",
                              marks::kMinMembers, pod->name, *text));
    }
    minimum = std::max(minimum, static_cast<int>(number));
  }
  return minimum;
}

// The finished pods of an earlier run under the same name must not let a new one start short.
std::vector<const Pod*> succeeded_in_this_run(const Members& members,
                                              std::span<const Pod* const> live) {
  if (!members.placed.empty() || members.succeeded.empty()) return members.succeeded;
  std::vector<std::string_view> owners;
  for (const Pod* pod : live) {
    if (pod->controller) owners.emplace_back(pod->controller->uid);
  }
  std::ranges::sort(owners);
  std::vector<const Pod*> found;
  std::ranges::copy_if(members.succeeded, std::back_inserter(found), [&](const Pod* pod) {
    return pod->controller &&
           std::ranges::binary_search(owners, std::string_view(pod->controller->uid));
  });
  return found;
}

std::string why_short(const Members& members, int minimum, int present) {
  const int existing = present + static_cast<int>(members.blocked.size());
  if (existing < minimum) return fmt::format("{} of {} members exist", existing, minimum);
  const Pod& blocked = *members.blocked.front();
  const std::string cause = blocked.gates.empty()
                                ? "cannot be scheduled. " + blocked.unsupported
                                : "is behind the scheduling gate " + blocked.gates.front();
  return fmt::format("{} of {} members are ready: {} {}", present, minimum, blocked.name, cause);
}

}  // namespace

std::optional<Membership> Gang::membership(const Pod& pod) const {
  if (const auto name = pod_group_of(pod)) {
    return Membership{fmt::format("podgroup/{}", *name), std::string(*name), std::string(*name)};
  }
  if (const auto name = pod.labels.find(marks::kGroup); name && !name->empty()) {
    return Membership{fmt::format("label/{}", *name), std::string(*name)};
  }
  if (pod.annotations.contains(marks::kMinMembers) || has_topology_marks(pod)) {
    return by_controller(pod);
  }
  return std::nullopt;
}

Admission Gang::admit(const Members& members) const {
  std::vector<const Pod*> pods;
  for (const auto* some : {&members.ready, &members.blocked, &members.placed}) {
    pods.insert(pods.end(), some->begin(), some->end());
  }
  const Result<int> minimum = minimum_of(members, pods);
  const std::vector<const Pod*> succeeded = succeeded_in_this_run(members, pods);
  pods.insert(pods.end(), succeeded.begin(), succeeded.end());
  sort_by_rank(pods);

  Admission admission{.minimum = minimum.value_or(1)};
  const auto started = static_cast<int>(members.placed.size() + succeeded.size());
  const auto ready = static_cast<int>(members.ready.size());
  admission.missing = std::max(admission.minimum - started, 0);
  if (members.pod_group != nullptr) admission.permit_timeout = members.pod_group->permit_timeout;

  const Result<void> formed = read_formations(pods, admission);
  const std::string& pod_group = members.membership->pod_group;
  if (!minimum || !formed) {
    admission.wait = {WaitReason::kUnsupported,
                      (minimum ? formed.error() : minimum.error()).message};
  } else if (!pod_group.empty() && members.pod_group == nullptr) {
    admission.wait = {WaitReason::kWaitingForMembers,
                      fmt::format("The PodGroup {} does not exist", pod_group)};
  } else if (ready < admission.missing) {
    admission.wait = {WaitReason::kWaitingForMembers,
                      why_short(members, admission.minimum, started + ready)};
    if (!pods.front()->controller && members.membership->id.starts_with("pod/")) {
      admission.wait->message +=
          fmt::format(". A pod without a controller joins others by the label {}", marks::kGroup);
    }
  }
  return admission;
}

}  // namespace platoon
