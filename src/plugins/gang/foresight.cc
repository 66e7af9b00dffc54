#include "plugins/gang/foresight.h"

#include <algorithm>

#include "plugins/gang/gang_facts.h"
#include "plugins/gang/late_members.h"
#include "plugins/gang/leaders.h"
#include "plugins/gang/serving.h"

namespace platoon {
namespace {

// Beyond this a minimum is a mistake, and placeholders for it would fill the memory.
constexpr int kMaxPlaceholders = 20'000;

// A quick test that spares most gangs the gathering of facts.
bool may_have_late_members(const Members& members) {
  const std::string& key = members.membership->pod_group;
  const auto* object = key.empty() ? nullptr : members.find<PodGroup>(key);
  const Owner owner = owner_of(*members.ready.front(), members);
  return is_serving_gang(*members.membership) ||
         (object != nullptr && !object->min_resources.empty()) ||
         std::ranges::any_of(members.ready, [&](const Pod* pod) { return is_staged(*pod, owner); });
}

// For a gang that has its minimum of pods, and whose job makes more once those have started.
std::vector<Pod> foresee_beyond_minimum(const Members& members, const GangFacts& facts) {
  const GangPart& main = facts.main();
  if (facts.started > 0) return {};
  const int late =
      std::min(count_late_members(main.pods, main.owner, main.roles), kMaxPlaceholders);
  const bool lacks_leader = std::ranges::any_of(main.roles, [](const Workload::Role* role) {
    return role->is_late && role->pods == 1 && is_leader_role(role->name);
  });
  if (lacks_leader && late == 1) return expected_members(main.pods, main.roles, late);
  if (facts.object == nullptr || facts.object->min_resources.empty() ||
      (members.ready.size() > 1 &&
       !std::ranges::all_of(main.pods, [](const Pod* pod) { return has_leader_role(*pod); })))
    return {};
  std::vector<Pod> rest = expected_resources(main.pods, facts.object->min_resources);
  return late > 0 && !rest.empty() ? expected_members(main.pods, main.roles, late) : rest;
}

}  // namespace

std::vector<Pod> foresee_members(const Members& members) {
  if (members.ready.empty() || !members.blocked.empty() || !may_have_late_members(members))
    return {};
  const GangFacts facts = gather_facts(members);
  const int64_t absent = int64_t{facts.minimum} - facts.started - std::ssize(members.ready);
  if (facts.wait || absent > kMaxPlaceholders) return {};
  if (absent <= 0) return foresee_beyond_minimum(members, facts);
  const GangPart& main = facts.main();
  if (!members.membership->is_inferred) {
    const bool can_reach =
        main.owner.workload == nullptr || main.owner.workload->most_pods >= facts.minimum;
    if (!can_reach || !is_staged(*members.ready.front(), main.owner)) return {};
    return expected_members(main.pods, main.roles, static_cast<int>(absent));
  }
  std::vector<Pod> late;
  for (const auto& [name, part] : facts.parts) {
    const int64_t count = std::min<int64_t>(count_late_members(part.pods, part.owner, part.roles),
                                            absent - std::ssize(late));
    std::ranges::move(expected_members(part.pods, part.roles, static_cast<int>(count)),
                      std::back_inserter(late));
  }
  // The others are only slow to come, and the gang waits for them.
  if (std::ssize(late) < absent) late.clear();
  return late;
}

}  // namespace platoon
