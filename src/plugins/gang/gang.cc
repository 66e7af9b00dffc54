#include "plugins/gang/gang.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/marks.h"
#include "model/marks/reading.h"
#include "plugins/gang/dialects.h"
#include "plugins/gang/foresight.h"
#include "plugins/gang/gang_facts.h"
#include "plugins/gang/gang_tree.h"
#include "plugins/gang/late_members.h"
#include "plugins/gang/leaders.h"
#include "plugins/gang/membership.h"
#include "plugins/gang/serving.h"

namespace platoon {
namespace {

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

bool is_starting(const Members& members, const GangFacts& facts) {
  if (members.placed.empty() || facts.started >= facts.minimum) return false;
  const std::set<const Pod*> placed(members.placed.begin(), members.placed.end());
  int64_t late = 0;
  for (const auto& [name, part] : facts.parts) {
    std::vector<const Pod*> first;
    std::ranges::copy_if(part.pods, std::back_inserter(first), [&](const Pod* pod) {
      return placed.contains(pod) || pod->phase == PodPhase::kSucceeded;
    });
    if (!first.empty()) late += count_late_members(first, part.owner, part.roles);
  }
  return facts.started + late >= facts.minimum;
}

bool opts_out_of_rollbacks(const Pod* pod) {
  return pod->annotations.find(marks::kRollback) == "false" ||
         pod->annotations.find("kai.scheduler/staleness-grace-period")
             .value_or("")
             .starts_with('-');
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

std::vector<Pod> Gang::foresee(const Members& members) const { return foresee_members(members); }

Admission Gang::admit(const Members& members) const {
  if (members.ready.empty() && members.blocked.empty() && members.placed.empty())
    return {.started = 1};
  const GangFacts facts = gather_facts(members);
  Admission admission{.minimum = facts.minimum,
                      .missing = std::max(facts.minimum - facts.started, 0),
                      .started = facts.started,
                      .wait = facts.wait,
                      .may_roll_back = std::ranges::none_of(facts.pods, opts_out_of_rollbacks),
                      .is_starting = is_starting(members, facts),
                      .is_updating = is_updating(members)};
  for (const auto& [job, count] : facts.collected)
    admission.collected = std::min(admission.collected + count, facts.started);
  read_owner(facts.main().owner, members, admission);
  // A JobSet deletes its Jobs to restart them.
  for (const Owner& owner :
       {facts.main().owner, operator_of(*facts.pods.front(), members.objects)}) {
    if (owner.workload != nullptr)
      admission.owner = owner.kind + ':' + facts.pods.front()->ns + '/' + owner.name;
  }
  for (const Pod* pod : facts.pods) admission.spares = std::max(admission.spares, spares_of(*pod));
  if (facts.object != nullptr) read_object(*facts.object, members, admission);
  if (!members.ready.empty()) {
    const Workload* controller = controller_of(*members.ready.front(), members.objects).workload;
    admission.is_evicted_at_a_cost = controller != nullptr && controller->fails_on_eviction;
  }
  for (const PodGroup* linked : build_tree(members, facts, admission))
    read_object(*linked, members, admission);
  admission.is_elastic = admission.whole.children.empty() &&
                         admission.whole.topology.slices.empty() && !admission.is_starting &&
                         !admission.is_updating;
  if (!admission.wait) admission.wait = why_incomplete(members, facts, admission);
  return admission;
}

}  // namespace platoon
