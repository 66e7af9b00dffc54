#include "live/announcer.h"

#include "live/conditions.h"

namespace platoon {
namespace {

// Events are best effort. This bounds their memory while the API server takes none.
constexpr size_t kMostEvents = 100'000;

ObjectRef ref_of(const PodRef& pod) { return {"v1", "Pod", pod.ns, pod.name, pod.uid}; }

}  // namespace

void Announcer::observe(const PodGroup& group) {
  Group& known = groups_[group.ns + '/' + group.name];
  if (known.ref.uid == group.uid) return;
  known = {{"scheduling.x-k8s.io/v1alpha1", "PodGroup", group.ns, group.name, group.uid}};
}

void Announcer::forget_group(const std::string& ns, const std::string& name) {
  groups_.erase(ns + '/' + name);
}

void Announcer::scheduled(const Bind& bind, Time now) {
  EventWrite event{ref_of(bind.pod), bind.pod.profile, false, "Scheduled", "Binding", "", now};
  const std::string got = bind.locality.empty() ? "" : " (" + bind.locality + ")";
  event.note = "Successfully assigned " + bind.pod.key() + " to " + bind.node + got;
  add(event);
  event.note = "The gang is placed" + got;
  add_to_group(bind.pod, std::move(event));
}

void Announcer::waits(const PodRef& pod, const WaitStatus& status, Time now) {
  EventWrite event{ref_of(pod),  pod.profile,    true, "FailedScheduling",
                   "Scheduling", status.message, now};
  add(event);
  event.reason = to_string(status.reason);
  add_to_group(pod, std::move(event));
}

void Announcer::add(EventWrite event) {
  if (events_.size() == kMostEvents) events_.pop_front();
  events_.push_back(std::move(event));
}

void Announcer::add_to_group(const PodRef& member, EventWrite event) {
  if (member.pod_group.empty()) return;
  const auto found = groups_.find(member.ns + '/' + member.pod_group);
  if (found == groups_.end()) return;
  Group& group = found->second;
  if (std::exchange(group.last_gist, gist(event.reason, event.note)) == group.last_gist) return;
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
