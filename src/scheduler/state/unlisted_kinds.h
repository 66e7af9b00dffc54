#pragma once

#include <map>
#include <string>

#include "scheduler/event.h"
#include "scheduler/state/group_objects.h"

namespace platoon {

// The kinds that the server has and could not list yet, and which groups may depend on them.
class UnlistedKinds {
 public:
  // Returns whether the answers below may have changed.
  bool observe(const ObjectChange& change);

  // The kind that may have one of the group's owners or its PodGroup, or null. Its minimum and its
  // protections are then unknown.
  const std::string* describes(const Group& group, const GroupObjects& objects) const;
  // The kind that may limit where or whether the group starts, or null.
  const std::string* limits(const Group& group, const std::string& queue) const;
  // Without all queues, nobody's share is known.
  bool hides_queues() const;

 private:
  bool uses_devices(const Pod& pod) const;

  std::map<std::string, UnlistedKind> kinds_;
  std::map<std::string, std::string> served_;  // Each DeviceClass's extended resource.
};

}  // namespace platoon
