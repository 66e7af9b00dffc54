#include "live/group_status_rules.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "codec/timestamp.h"
#include "kubeclient/lease.h"
#include "model/integer.h"

namespace platoon {
namespace {

using Json = nlohmann::json;

// Null if there is no such member. The objects are anyone's, so no type is taken for granted.
const Json& member_of(const Json& object, const char* name) {
  static const Json none;
  return object.contains(name) ? object[name] : none;
}

std::string text_in(const Json& object, const char* name) {
  const Json& member = member_of(object, name);
  return member.is_string() ? member.get<std::string>() : "";
}

Json list_in(const Json& object, const char* name) {
  const Json& member = member_of(object, name);
  return member.is_array() ? member : Json::array();
}

// Removes the items whose member `name` is `text`, and returns the last of them, or null.
Json take_item(Json& list, const char* name, std::string_view text) {
  Json taken;
  Json others = Json::array();
  for (Json& item : list) {
    if (text_in(item, name) == text) {
      taken = std::move(item);
    } else {
      others.push_back(std::move(item));
    }
  }
  list = std::move(others);
  return taken;
}

bool has_all_of(const Json& object, const Json& members) {
  return std::ranges::all_of(members.items(), [&](const auto& member) {
    return member_of(object, member.key().c_str()) == member.value();
  });
}

// Go leaves out a count of zero.
void set_count(Json& patch, const Json& status, const char* name, int count) {
  const Json& before = member_of(status, name);
  if (before.is_null() ? count != 0 : before != count) patch[name] = count;
}

Time transition_time(const Json& condition) {
  return parse_timestamp(text_in(condition, "lastTransitionTime")).value_or(Time());
}

// These APIs keep whole seconds.
Time in_seconds(Time time) { return std::chrono::floor<std::chrono::seconds>(time); }

// As the PodGroup controller of scheduler-plugins, which counts terminating pods too.
Json coscheduling_patch(const PodGroup& group, const Json& status, const MemberCounts& pods) {
  const std::string before = text_in(status, "phase");
  const int active = pods.running + pods.succeeded;
  const int minimum = group.min_members;
  const char* phase = pods.all < minimum                                   ? "Pending"
                      : pods.succeeded >= minimum                          ? "Finished"
                      : pods.failed > 0 && pods.failed + active >= minimum ? "Failed"
                      : active >= minimum                                  ? "Running"
                                                                           : "Scheduling";
  Json patch;
  if (before == "Finished" || before == "Failed") return patch;
  if (before != phase) patch["phase"] = phase;
  // It does not count while a group stays pending.
  if (pods.all < minimum && (before.empty() || before == "Pending")) return patch;
  set_count(patch, status, "running", pods.running);
  set_count(patch, status, "succeeded", pods.succeeded);
  set_count(patch, status, "failed", pods.failed);
  return patch;
}

// Volcano's Job controller goes by the true condition of the latest time, and by the first of
// equals.
void set_volcano_condition(Json& patch, const Json& status, Json condition, Time now) {
  Json conditions = list_in(status, "conditions");
  const Json* latest = nullptr;
  for (const Json& other : conditions) {
    if (text_in(other, "status") == "True" &&
        (latest == nullptr || transition_time(other) > transition_time(*latest)))
      latest = &other;
  }
  condition["status"] = "True";
  if (latest != nullptr && has_all_of(*latest, condition)) return;
  condition["lastTransitionTime"] = kube::micro_time(
      std::max(in_seconds(now), latest == nullptr ? Time() : transition_time(*latest)));
  take_item(conditions, "type", text_in(condition, "type"));
  conditions.insert(conditions.begin(), std::move(condition));
  patch["conditions"] = std::move(conditions);
}

// Volcano goes through `Pending` on its way back to `Inqueue`. platoon holds no job back from
// making its pods, so it leaves that step out.
std::string volcano_phase(const PodGroup& group, const std::string& before,
                          const GroupFacts& facts) {
  const MemberCounts& pods = facts.members;
  const int minimum = group.min_members;
  const int ended = pods.succeeded + pods.failed;
  const int scheduled = pods.bound + pods.leaving + ended;
  if (pods.all == 0) return before == "Completed" ? before : "Inqueue";
  const bool is_winding_down = pods.leaving > 0 && pods.unbound == 0 && scheduled >= minimum;
  const bool is_broken = pods.bound + pods.succeeded < minimum && !is_winding_down &&
                         pods.running > pods.running_and_leaving;
  // A Job may restart on `Unknown`. Volcano binds a gang in one step, so to it a gang is never
  // partly started, and members whose binds are under way are there already.
  // Volcano forgets collected members and an earlier minimum, and would restart a healthy job.
  const bool has_lost_none = facts.ran_with > 0 && pods.bound + pods.succeeded >= facts.ran_with;
  if (is_broken && has_lost_none && before == "Running") return before;
  if (is_broken && (before == "Running" || before == "Unknown"))
    return pods.refused == pods.unbound ? "Unknown" : before;
  if (scheduled < minimum) return "Inqueue";
  return scheduled == ended ? "Completed" : "Running";
}

Json volcano_patch(const PodGroup& group, const Json& status, const GroupFacts& facts, Time now) {
  const MemberCounts& pods = facts.members;
  const std::string before = text_in(status, "phase");
  Json patch;
  if (const std::string phase = volcano_phase(group, before, facts); phase != before)
    patch["phase"] = phase;
  if (pods.all == 0 && before == "Completed") return patch;
  set_count(patch, status, "running", pods.running - pods.running_and_leaving);
  set_count(patch, status, "succeeded", pods.succeeded);
  set_count(patch, status, "failed", pods.failed);
  if (pods.bound + pods.succeeded >= group.min_members) {
    set_volcano_condition(
        patch, status,
        {{"type", "Scheduled"}, {"reason", "tasks in gang are ready to be scheduled"}}, now);
  } else if (facts.wait && pods.refused > 0) {
    const bool lacks_pods = facts.wait->reason == WaitReason::kWaitingForMembers;
    set_volcano_condition(patch, status,
                          {{"type", "Unschedulable"},
                           {"reason", lacks_pods ? "NotEnoughTasks" : "NotEnoughResources"},
                           {"message", facts.wait->message}},
                          now);
  }
  return patch;
}

// KAI says why a whole group waits, for each node pool, and takes that back once no pod waits.
Json kai_patch(const Json& object, const GroupFacts& facts, Time now) {
  const MemberCounts& pods = facts.members;
  Json conditions = list_in(member_of(object, "status"), "schedulingConditions");
  std::string pool =
      text_in(member_of(member_of(object, "metadata"), "labels"), "kai.scheduler/node-pool");
  if (pool.empty()) pool = "default";
  if (pods.unbound == 0) {
    if (take_item(conditions, "nodePool", pool).is_null()) return {};
    return {{"schedulingConditions", conditions.empty() ? Json() : conditions}};
  }
  if (!facts.wait || facts.wait->reason == WaitReason::kWaitingForMembers || pods.refused == 0 ||
      pods.bound > 0)
    return {};
  Json condition = {{"type", "UnschedulableOnNodePool"},
                    {"status", "True"},
                    {"nodePool", pool},
                    {"reason", "Unschedulable"},
                    {"message", facts.wait->message}};
  if (!conditions.empty() && has_all_of(conditions.back(), condition)) return {};
  int64_t last_id = 0;
  for (const Json& other : conditions)
    last_id = std::max(last_id, parse_integer(text_in(other, "transitionID")).value_or(0));
  condition["transitionID"] = std::to_string(static_cast<uint32_t>(last_id) + 1);
  condition["lastTransitionTime"] = kube::micro_time(in_seconds(now));
  take_item(conditions, "nodePool", text_in(condition, "nodePool"));
  conditions.push_back(std::move(condition));
  return {{"schedulingConditions", std::move(conditions)}};
}

std::string_view native_condition(const PodGroup& group) {
  if (group.dialect == Dialect::kComposite) return "CompositePodGroupInitiallyScheduled";
  return group.api_version.ends_with("v1alpha2") ? "PodGroupScheduled"
                                                 : "PodGroupInitiallyScheduled";
}

Json native_patch(const PodGroup& group, const Json& object, const GroupFacts& facts, Time now) {
  Json conditions = list_in(member_of(object, "status"), "conditions");
  const Json before = take_item(conditions, "type", native_condition(group));
  // kube-scheduler does not try a gang whose pods have yet to be made.
  const bool has_failed = facts.wait && facts.wait->reason != WaitReason::kWaitingForMembers;
  if (text_in(before, "status") == "True" || (!facts.is_placed && !has_failed)) return {};
  Json condition = {{"type", native_condition(group)},
                    {"status", "True"},
                    {"reason", "Scheduled"},
                    {"message", "The gang is placed"}};
  if (!facts.is_placed) {
    const bool is_error = facts.wait->reason == WaitReason::kSchedulerError;
    condition["status"] = "False";
    condition["reason"] = is_error ? "SchedulerError" : "Unschedulable";
    condition["message"] = facts.wait->message;
  }
  if (const Json& generation = member_of(member_of(object, "metadata"), "generation");
      generation.is_number())
    condition["observedGeneration"] = generation;
  if (has_all_of(before, condition)) return {};
  const bool is_transition = member_of(before, "status") != condition["status"];
  condition["lastTransitionTime"] =
      kube::micro_time(is_transition ? in_seconds(now) : transition_time(before));
  conditions.push_back(std::move(condition));
  return {{"conditions", std::move(conditions)}};
}

Json parsed_group(const std::string& json) {
  return Json::parse(json, nullptr, /*allow_exceptions=*/false);
}

}  // namespace

void MemberCounts::add(const MemberCounts& other, int times) {
  using Counts = MemberCounts;
  for (int Counts::*count : {&Counts::all, &Counts::own, &Counts::running, &Counts::succeeded,
                             &Counts::failed, &Counts::unbound, &Counts::bound, &Counts::leaving,
                             &Counts::running_and_leaving, &Counts::refused, &Counts::ever_bound})
    this->*count += other.*count * times;
}

std::optional<StatusChange> status_change(const PodGroup& group, const std::string& json,
                                          const GroupFacts& facts, Time now) {
  const Json object = parsed_group(json);
  const Json& status = member_of(object, "status");
  Json patch;
  switch (group.dialect) {
    case Dialect::kCoscheduling:
      patch = coscheduling_patch(group, status, facts.members);
      break;
    case Dialect::kVolcano:
      patch = volcano_patch(group, status, facts, now);
      break;
    case Dialect::kKai:
      patch = kai_patch(object, facts, now);
      break;
    case Dialect::kNative:
    case Dialect::kComposite:
      patch = native_patch(group, object, facts, now);
      break;
    case Dialect::kNativeWorkload:  // It has no status.
    case Dialect::kGrove:           // Its operator writes the status.
      break;
  }
  if (patch.is_null()) return std::nullopt;
  return StatusChange{
      patch.dump(-1, ' ', false, Json::error_handler_t::replace),
      group.dialect == Dialect::kCoscheduling || text_in(patch, "phase") == "Unknown"};
}

bool is_initially_scheduled(const PodGroup& group, const std::string& json) {
  Json conditions = list_in(member_of(parsed_group(json), "status"), "conditions");
  return text_in(take_item(conditions, "type", native_condition(group)), "status") == "True";
}

}  // namespace platoon
