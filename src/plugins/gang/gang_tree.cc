#include "plugins/gang/gang_tree.h"

#include <algorithm>
#include <set>

#include "plugins/gang/clique.h"
#include "plugins/gang/leaders.h"
#include "plugins/gang/linked_groups.h"
#include "plugins/gang/membership.h"
#include "plugins/gang/ranks.h"
#include "plugins/gang/serving.h"
#include "plugins/gang/subgroups.h"
#include "plugins/gang/topology_marks.h"

namespace platoon {
namespace {

void add_serving_roles(const Members& members, const GangFacts& facts, GangSpec& whole) {
  for (const auto& [name, part] : facts.parts)
    whole.children.push_back({.members = number_ranks(part.pods),
                              .name = "role " + name,
                              .min_pods = part.minimum,
                              .has_own_model = true});
  // Once it runs, its controller may take a role away, as it does with an old revision.
  if (!members.placed.empty()) return;
  for (const std::string& name : serving_roles(*facts.pods.front(), members.objects)) {
    if (!facts.parts.contains(name))
      whole.children.push_back({.name = "role " + name, .min_pods = 1});
  }
}

// Some members start with the leaders although the minimum could do without them: placeholders, and
// those that make up the resources which a group of one has asked for.
void add_followers(const Members& members, const GangFacts& facts, Admission& admission) {
  if (std::ssize(members.ready) <= admission.missing || facts.started > 0) return;
  std::vector<const Pod*>& leaders = admission.whole.leaders;
  const std::set<const Pod*> known(leaders.begin(), leaders.end());
  const bool comes_first = admission.minimum == 1 && facts.object != nullptr && !leaders.empty();
  Resources left = comes_first ? facts.object->min_resources : Resources();
  // Placeholders come on top of the minimum.
  int beside = members.ready.back()->is_placeholder ? admission.minimum : 0;
  for (const Pod* pod : facts.pods) {
    bool is_needed = pod->is_placeholder || beside > 0;
    beside -= pod->is_placeholder ? 0 : 1;
    for (const Resource& request : pod->demand.requests) {
      const int64_t wanted = amount_of(left, request.name);
      if (wanted > 0) set_amount(left, request.name, std::max<int64_t>(wanted - request.amount, 0));
      is_needed = is_needed || wanted > 0;
    }
    if (is_needed && !known.contains(pod)) leaders.push_back(pod);
  }
}

}  // namespace

std::vector<const PodGroup*> build_tree(const Members& members, const GangFacts& facts,
                                        Admission& admission) {
  const Membership& membership = *members.membership;
  const GangPart& main = facts.main();
  GangSpec& whole = admission.whole;
  whole.members = number_ranks(facts.pods);
  if (facts.object != nullptr) {
    add_subgroups(*facts.object, members, whole);
    if (const SubGroup* stray = stray_subgroup(*facts.object))
      admission.wait = {WaitReason::kUnsupported, "The parents of the subgroup " + stray->name +
                                                      " are missing, or form a cycle"};
  }
  std::vector<const PodGroup*> linked = add_linked_groups(members, whole, admission.wait);
  if (is_serving_gang(membership)) {
    add_serving_roles(members, facts, whole);
  } else if (membership.is_inferred && facts.object == nullptr) {
    add_elastic_roles(main.owner, main.roles, whole);
  }
  credit_subgroups(facts.collected, whole);

  // A rule on one of a job's templates does not bind the pods of the others.
  const bool covers_gang =
      !is_serving_gang(membership) &&
      (!is_whole_job(membership) ||
       is_marked_from(main.owner, facts.pods.front()->ns, members.objects, has_topology_marks));
  const Result<void> added =
      add_topology_marks(members, covers_gang ? RuleScope::kGang : RuleScope::kController, whole);
  if (!added) admission.wait = {WaitReason::kUnsupported, added.error().message};
  add_clique_rule(members, whole);

  whole.leaders =
      leaders_among(facts.pods, is_serving_gang(membership) ? static_cast<int>(facts.pods.size())
                                                            : admission.minimum);
  add_followers(members, facts, admission);
  return linked;
}

}  // namespace platoon
