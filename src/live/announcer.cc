#include "live/announcer.h"

#include "live/outlook/discretion.h"

namespace platoon {
namespace {

// Events are best effort. This bounds their memory while the API server takes none.
constexpr size_t kMostEvents = 100'000;

ObjectRef ref_of(const PodRef& pod) { return {"v1", "Pod", pod.ns, pod.name, pod.uid}; }

}  // namespace

std::string_view reason_of(Notice::Kind kind) {
  constexpr std::array<std::string_view, 18> kReasons = {"GangRepaired",
                                                         "GangRolledBack",
                                                         "GangShort",
                                                         "MemberNodeNotReady",
                                                         "EvictionsCountAsFailures",
                                                         "RejectedByKubelet",
                                                         "RejectedByKubelet",
                                                         "NodeSetAside",
                                                         "Reserved",
                                                         "QueueMisconfigured",
                                                         "MarkIgnored",
                                                         "NodeUnhealthy",
                                                         "NodeSuspected",
                                                         "ExclusionLimitReached",
                                                         "EvictionNotice",
                                                         "EvictionNoticeWithdrawn",
                                                         "NodesRequested",
                                                         "NodesNotProvided"};
  return kReasons[static_cast<size_t>(kind)];
}

bool is_warning(Notice::Kind kind) {
  return kind != Notice::Kind::kRepaired && kind != Notice::Kind::kReserved &&
         kind != Notice::Kind::kNoticeWithdrawn && kind != Notice::Kind::kNodesRequested;
}

void Announcer::observe(const ObjectChange& change) {
  if (!change.is<PodGroup>()) return;
  const auto group = change.as<PodGroup>();
  if (!group) {
    groups_.erase(change.key);
    return;
  }
  Group& known = groups_[change.key];
  if (known.ref.uid == group->uid) return;
  known = {{group->api_version, std::string(group_kind_of(change.key)), group->ns, group->name,
            group->uid}};
}

void Announcer::evicted(const EvictionWrite& write, Time now) {
  const PodRef& pod = write.victim.pod;
  const char* reason = write.cause == Eviction::Cause::kRollback ? "RolledBack"
                       : write.cause == Eviction::Cause::kMove   ? "Moved"
                                                                 : "Evacuated";
  const bool is_preemption = has_taker(write.cause);
  add({ref_of(pod), pod.profile, false, is_preemption ? "Preempted" : reason,
       is_preemption ? "Preempting" : "Evicting",
       without_other_namespaces(write.message, pod.ns) + " on node " + write.victim.node, now});
}

void Announcer::tell(const Notice& notice, Time now) {
  const bool is_about_node = notice.pod.uid.empty();
  // One about the settings has no object to bear an event.
  if (is_about_node && notice.node.empty()) return;
  const std::string message = notice.kind == Notice::Kind::kEvictionNotice
                                  ? without_other_namespaces(notice.message, notice.pod.ns)
                                  : notice.message;
  EventWrite event{
      is_about_node ? ObjectRef{"v1", "Node", "", notice.node, notice.node} : ref_of(notice.pod),
      is_about_node ? "platoon" : notice.pod.profile,
      is_warning(notice.kind),
      std::string(reason_of(notice.kind)),
      "Scheduling",
      message,
      now};
  add(event);
  add_to_group(notice.pod, std::move(event), message);
}

void Announcer::scheduled(const Bind& bind, Time now) {
  EventWrite event{ref_of(bind.pod), bind.pod.profile, false, "Scheduled", "Binding", "", now};
  const std::string got = bind.locality.empty() ? "" : " (" + bind.locality + ")";
  event.note = "Successfully assigned " + bind.pod.key() + " to " + bind.node + got;
  add(event);
  event.note = "The gang is placed" + got;
  add_to_group(bind.pod, std::move(event), "Scheduled");
}

void Announcer::waits(const ConditionWrite& write, Time now) {
  const PodRef& pod = write.pod;
  const WaitStatus& status = write.status;
  EventWrite event{ref_of(pod),  pod.profile,    true, "FailedScheduling",
                   "Scheduling", status.message, now};
  add(event);
  event.reason = to_string(status.reason);
  add_to_group(pod, std::move(event), write.gist);
}

void Announcer::add(EventWrite event) {
  if (events_.size() == kMostEvents) events_.pop_front();
  events_.push_back(std::move(event));
}

void Announcer::add_to_group(const PodRef& member, EventWrite event, std::string gist) {
  if (member.pod_group.empty()) return;
  const auto found = groups_.find(member.pod_group);
  if (found == groups_.end()) return;
  Group& group = found->second;
  if (group.last_gist == gist) return;
  group.last_gist = std::move(gist);
  event.regarding = group.ref;
  add(std::move(event));
}

std::optional<EventWrite> Announcer::next() {
  if (events_.empty()) return std::nullopt;
  EventWrite event = std::move(events_.front());
  events_.pop_front();
  return event;
}

}  // namespace platoon
