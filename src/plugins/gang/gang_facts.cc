#include "plugins/gang/gang_facts.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/marks.h"
#include "plugins/gang/dialects.h"
#include "plugins/gang/membership.h"
#include "plugins/gang/ranks.h"
#include "plugins/gang/serving.h"

namespace platoon {
namespace {

int minimum_in(const PodGroup& object, const Membership& membership) {
  if (object.dialect != Dialect::kNativeWorkload) return object.min_members;
  const std::string_view rest =
      std::string_view(membership.name).substr(membership.name.find('/') + 1);
  const auto found = object.minimums.find(rest.substr(0, rest.find('/')));
  return found == object.minimums.end() ? 1 : found->second;
}

// `prefix` starts the keys of the object's kind.
Diagnosis describe_missing(const std::string& title, const std::string& prefix,
                           const Members& members) {
  const auto* access = members.find<KindAccess>(prefix);
  const bool is_forbidden = access != nullptr && access->state == KindAccess::State::kForbidden;
  std::string text =
      is_forbidden
          ? fmt::format("platoon may not read the {}: it needs to list and watch that kind", title)
          : fmt::format("The {} does not exist", title);
  if (members.membership->is_inferred)
    text += fmt::format(". With {}: \"false\", the pods start one by one", marks::kAutoGroup);
  return {WaitReason::kWaitingForMembers, std::move(text)};
}

// In a cluster, the gang waits for the object that has its minimum. Files may just have left it
// out, and then all that is known is which pods there are.
int minimum_without(const std::string& title, const std::string& prefix, const Members& members,
                    GangFacts& facts) {
  if (!members.membership->is_inferred || members.find<KindAccess>(prefix) != nullptr) {
    facts.wait = describe_missing(title, prefix, members);
    return 1;
  }
  return static_cast<int>(members.placed.empty() ? facts.pods.size() : members.placed.size());
}

int marked_minimum(const Members& members, GangFacts& facts) {
  const Result<int> stated = stated_minimum(of_newest_revision(facts.pods));
  if (!stated) facts.wait = {WaitReason::kUnsupported, stated.error().message};
  int minimum = stated.value_or(1);
  const std::string& key = members.membership->pod_group;
  if (key.empty() || !stated) return minimum;
  // If the pods and the group object disagree, the largest minimum holds.
  if (facts.object != nullptr)
    return std::max(minimum, minimum_in(*facts.object, *members.membership));
  const std::string title = fmt::format("{} {}", group_kind_of(key), key.substr(key.find('/') + 1));
  return std::max(minimum,
                  minimum_without(title, key.substr(0, key.find(':') + 1), members, facts));
}

// A minimum on a JobSet holds for each stage, as far as that has pods.
Roles roles_of_marked(const Membership& membership, const GangPart& part) {
  const std::vector<Workload::Role>& all = part.owner.workload->roles;
  const auto own = std::ranges::find(all, role_of(*part.pods.front()), &Workload::Role::name);
  Roles roles;
  for (const Workload::Role& role : all) {
    if (!is_whole_job(membership) || own == all.end() || role.stage == own->stage)
      roles.push_back(&role);
  }
  return roles;
}

void divide_into_parts(const Members& members, GangFacts& facts) {
  const Membership& membership = *members.membership;
  const bool is_service = is_serving_gang(membership);
  const bool goes_by_owner = membership.is_inferred && membership.pod_group.empty();
  for (const Pod* pod : facts.pods) {
    facts.parts[is_service ? serving_role_of(*pod) : ""].pods.push_back(pod);
  }
  for (auto& [name, part] : facts.parts) {
    const auto real = std::ranges::find(part.pods, false, &Pod::is_placeholder);
    part.owner =
        owner_of(members.ready.empty() || is_service ? **real : *members.ready.front(), members);
    if (goes_by_owner) {
      part.roles = roles_in_gang(part.owner, part.pods);
    } else if (part.owner.workload != nullptr) {
      part.roles = roles_of_marked(membership, part);
    }
    const std::optional<int> inferred =
        goes_by_owner ? inferred_minimum(part.owner, part.roles, part.pods) : std::nullopt;
    part.minimum = inferred || is_service ? inferred.value_or(1)
                   : goes_by_owner
                       ? minimum_without(part.owner.title(), part.owner.kind + ':', members, facts)
                       : marked_minimum(members, facts);
    if (!goes_by_owner && !part.roles.empty() &&
        part.roles.size() < part.owner.workload->roles.size()) {
      int64_t pods = 0;
      for (const Workload::Role* role : part.roles) pods += role->pods;
      part.minimum = static_cast<int>(std::min<int64_t>(part.minimum, pods));
    }
    facts.minimum += std::clamp(part.minimum, 1, std::numeric_limits<int>::max() - facts.minimum);
  }
}

}  // namespace

// Pods that are grouped by their controller belong to that Job, even if a JobSet owns it.
Owner owner_of(const Pod& pod, const Members& members) {
  Owner job =
      members.membership->id.starts_with("owner/") ? Owner() : operator_of(pod, members.objects);
  return job.kind.empty() ? controller_of(pod, members.objects) : job;
}

GangFacts gather_facts(const Members& members) {
  GangFacts facts;
  for (const auto* some : {&members.ready, &members.blocked, &members.placed})
    facts.pods.insert(facts.pods.end(), some->begin(), some->end());
  if (!members.membership->pod_group.empty())
    facts.object = members.find<PodGroup>(members.membership->pod_group);
  const std::vector<const Pod*> succeeded = succeeded_in_this_run(members, facts.pods);
  facts.pods.insert(facts.pods.end(), succeeded.begin(), succeeded.end());
  sort_by_rank(facts.pods);
  divide_into_parts(members, facts);
  const GangPart& main = facts.main();
  facts.collected = collected_members(members, facts.pods, main.owner,
                                      is_whole_job(*members.membership) ? main.roles : Roles());
  int64_t started = std::ssize(members.placed) + std::ssize(succeeded);
  for (const auto& [job, count] : facts.collected) started += count;
  facts.started = static_cast<int>(std::min<int64_t>(started, std::numeric_limits<int>::max()));
  return facts;
}

}  // namespace platoon
