#include "plugins/gang/gang.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/marks.h"
#include "model/pod_marks.h"
#include "plugins/gang/clique.h"
#include "plugins/gang/dialects.h"
#include "plugins/gang/inference.h"
#include "plugins/gang/late_members.h"
#include "plugins/gang/leaders.h"
#include "plugins/gang/linked_groups.h"
#include "plugins/gang/membership.h"
#include "plugins/gang/ranks.h"
#include "plugins/gang/runs.h"
#include "plugins/gang/serving.h"
#include "plugins/gang/subgroups.h"
#include "plugins/gang/topology_marks.h"

namespace platoon {
namespace {

// Beyond this a minimum is a mistake, and placeholders for it would fill the memory.
constexpr int kMaxPlaceholders = 20'000;

// The pods of a gang that one owner makes. Only prefill with decode has several.
struct GangPart {
  std::vector<const Pod*> pods;  // By rank.
  Owner owner;
  Roles roles;
  int minimum = 1;
};

// What both foresee() and admit() need to know of a gang.
struct GangFacts {
  const PodGroup* object = nullptr;
  std::vector<const Pod*> pods;           // By rank, with those that have succeeded in this run.
  std::map<std::string, GangPart> parts;  // By their role in a service.
  int minimum = 0;
  int started = 0;
  Collected collected;
  std::optional<Diagnosis> wait;

  const GangPart& main() const { return parts.begin()->second; }
};

int minimum_in(const PodGroup& object, const Membership& membership) {
  if (object.dialect != Dialect::kNativeWorkload) return object.min_members;
  const std::string_view rest =
      std::string_view(membership.name).substr(membership.name.find('/') + 1);
  const auto found = object.minimums.find(rest.substr(0, rest.find('/')));
  return found == object.minimums.end() ? 1 : found->second;
}

// Pods that are grouped by their controller belong to that Job, even if a JobSet owns it.
Owner owner_of(const Pod& pod, const Members& members) {
  Owner job =
      members.membership->id.starts_with("owner/") ? Owner() : operator_of(pod, members.objects);
  return job.kind.empty() ? controller_of(pod, members.objects) : job;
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
      for (const Workload::Role& role : part.owner.workload->roles) part.roles.push_back(&role);
    }
    const std::optional<int> inferred =
        goes_by_owner ? inferred_minimum(part.owner, part.roles, part.pods) : std::nullopt;
    part.minimum = inferred || is_service ? inferred.value_or(1)
                   : goes_by_owner
                       ? minimum_without(part.owner.title(), part.owner.kind + ':', members, facts)
                       : marked_minimum(members, facts);
    facts.minimum += std::clamp(part.minimum, 1, std::numeric_limits<int>::max() - facts.minimum);
  }
}

// The gang has a pod that has not succeeded.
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
  const auto* access =
      owner.workload != nullptr ? nullptr : members.find<KindAccess>(owner.kind + ':');
  if (owner.workload != nullptr && owner.workload->most_pods < minimum) {
    missing.hint = fmt::format("The {} never has more than {} at once", owner.title(),
                               owner.workload->most_pods);
  } else if (access != nullptr && access->state == KindAccess::State::kForbidden) {
    missing.hint = fmt::format("platoon may not read the {}, which may wait for these to start",
                               owner.title());
  } else if (members.membership->id.starts_with("pod/")) {
    missing.hint =
        fmt::format("A pod without a controller joins others by the label {}", marks::kGroup);
  }
  return missing;
}

void read_priority_class(const std::string& name, const Members& members, Admission& admission) {
  const auto* priority = name.empty() ? nullptr : members.find<PriorityClass>(name);
  if (priority != nullptr) admission.priority = std::max(admission.priority, priority->value);
}

void read_object(const PodGroup& object, const Members& members, Admission& admission) {
  if (object.permit_timeout) admission.permit_timeout = object.permit_timeout;
  admission.created = std::min(object.created, admission.created.value_or(Time::max()));
  if (!object.queue.empty()) admission.queue = object.queue;
  read_priority_class(object.priority_class, members, admission);
  admission.priority = std::max(admission.priority, object.priority.value_or(admission.priority));
  const bool is_preemptible = object.is_preemptible.value_or(
      object.dialect != Dialect::kKai || admission.priority < kKaiProtectedPriority);
  admission.is_protected = admission.is_protected || !is_preemptible ||
                           object.annotations.find(marks::kDoNotPreempt) == "true";
  admission.may_roll_back =
      admission.may_roll_back && object.annotations.find(marks::kRollback) != "false";
  admission.goes_whole = admission.goes_whole || object.goes_whole;
  admission.never_preempts = admission.never_preempts || object.never_preempts;
  admission.preemption_delay = std::max(admission.preemption_delay, object.preemption_delay);
}

void read_owner(const Owner& owner, const Members& members, Admission& admission) {
  if (owner.workload == nullptr) return;
  admission.queue = owner.workload->queue;
  read_priority_class(owner.workload->priority_class, members, admission);
  // As with a PodGroup, a job that starts again keeps its place in line.
  if (members.membership->is_inferred && !owner.workload->roles.empty() &&
      owner.kind != "LeaderWorkerSet")
    admission.created = owner.workload->created;
}

bool opts_out_of_rollbacks(const Pod* pod) {
  return pod->annotations.find(marks::kRollback) == "false" ||
         pod->annotations.find("kai.scheduler/staleness-grace-period")
             .value_or("")
             .starts_with('-');
}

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

void build_tree(const Members& members, const GangFacts& facts, Admission& admission) {
  const Membership& membership = *members.membership;
  const GangPart& main = facts.main();
  GangSpec& whole = admission.whole;
  whole.members = number_ranks(facts.pods);
  if (facts.object != nullptr) add_subgroups(*facts.object, members, whole);
  for (const PodGroup* object : add_linked_groups(members, whole, admission.wait))
    read_object(*object, members, admission);
  if (is_serving_gang(membership)) {
    add_serving_roles(members, facts, whole);
  } else if (membership.is_inferred && facts.object == nullptr) {
    add_elastic_roles(main.owner, main.roles, whole);
  }
  credit_subgroups(facts.collected, whole);

  // A rule on a template covered its controller's pods before the job was taken for one gang.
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
}

// The role of the leader without which the gang would start, or "". Some operators make the leader
// only once the workers run, and those must not wait for it.
std::string_view awaited_leader(const GangFacts& facts, const Members& members,
                                const GangSpec& whole) {
  const GangPart& main = facts.main();
  if (facts.started > 0 || members.ready.empty() || !whole.leaders.empty() ||
      is_staged(*members.ready.front(), main.owner))
    return "";
  if (facts.object != nullptr)
    return promised_leader(*members.ready.front(), main.owner, *facts.object);
  for (const Workload::Role* role : members.membership->is_inferred ? main.roles : Roles()) {
    const auto has_role = [&](const Pod* pod) { return role_of(*pod) == role->name; };
    if (role->pods > 0 && is_leader_role(role->name) && std::ranges::none_of(main.pods, has_role))
      return role->name;
  }
  return "";
}

std::optional<Diagnosis> why_incomplete(const Members& members, const GangFacts& facts,
                                        const Admission& admission) {
  const auto ready = static_cast<int>(members.ready.size());
  // With subgroups, the engine says which of them is short.
  if (ready < admission.missing && !admission.whole.has_subgroups()) {
    return Diagnosis(WaitReason::kWaitingForMembers,
                     describe_missing_members(members, facts.main().owner, admission.minimum,
                                              facts.started + ready));
  }
  if (const std::string_view role = awaited_leader(facts, members, admission.whole); !role.empty())
    return Diagnosis(WaitReason::kWaitingForMembers,
                     fmt::format("The gang's {} does not exist yet", role));
  if (!members.membership->is_inferred || !members.placed.empty() ||
      is_serving_gang(*members.membership))
    return std::nullopt;
  const std::optional<Membership> first = serving_gang(*facts.pods.front(), members.objects);
  if (!first || !members.is_waiting(first->id)) return std::nullopt;
  return Diagnosis(
      WaitReason::kWaitingForMembers,
      fmt::format("The first replica of each role of {} has yet to start", first->name));
}

}  // namespace

std::optional<Membership> Gang::membership(const Pod& pod) const { return membership_of(pod); }

std::optional<Membership> Gang::adopt(Pod& pod, const ObjectLookup& objects) const {
  return adopt_pod(pod, objects);
}

std::vector<Pod> Gang::foresee(const Members& members) const {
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

Admission Gang::admit(const Members& members) const {
  if (members.ready.empty() && members.blocked.empty() && members.placed.empty())
    return {.started = 1};
  const GangFacts facts = gather_facts(members);
  Admission admission{.minimum = facts.minimum,
                      .missing = std::max(facts.minimum - facts.started, 0),
                      .started = facts.started,
                      .wait = facts.wait,
                      .may_roll_back = std::ranges::none_of(facts.pods, opts_out_of_rollbacks),
                      .is_updating = is_updating(members)};
  for (const auto& [job, count] : facts.collected)
    admission.collected = std::min(admission.collected + count, facts.started);
  read_owner(facts.main().owner, members, admission);
  if (facts.object != nullptr) read_object(*facts.object, members, admission);
  if (!members.ready.empty()) {
    const Workload* controller = controller_of(*members.ready.front(), members.objects).workload;
    admission.is_evicted_at_a_cost = controller != nullptr && controller->fails_on_eviction;
  }
  build_tree(members, facts, admission);
  if (!admission.wait) admission.wait = why_incomplete(members, facts, admission);
  return admission;
}

}  // namespace platoon
