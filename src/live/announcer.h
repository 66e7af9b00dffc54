#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>
#include <string>

#include "live/write.h"
#include "model/object.h"

namespace platoon {

// Turns what happens to pods into Kubernetes events, on the pods and on their PodGroups.
class Announcer {
 public:
  void observe(const ObjectChange& change);

  void scheduled(const Bind& bind, Time now);
  void waits(const ConditionWrite& write, Time now);
  void evicted(const EvictionWrite& write, Time now);
  void tell(const Notice& notice, Time now);

  std::optional<EventWrite> next();

 private:
  struct Group {
    ObjectRef ref;
    std::string last_gist;
  };

  void add(EventWrite event);
  // Unless its gist is that of the group's last event.
  void add_to_group(const PodRef& member, EventWrite event, std::string gist);

  absl::flat_hash_map<std::string, Group> groups_;
  std::deque<EventWrite> events_;
};

// The reason of its event: "GangRolledBack".
std::string_view reason_of(Notice::Kind kind);
bool is_warning(Notice::Kind kind);

}  // namespace platoon
