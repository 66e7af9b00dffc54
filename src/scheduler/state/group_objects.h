#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>

#include "scheduler/state/group.h"

namespace platoon {

// The objects that admission looks up, and which groups have asked for each.
class GroupObjects {
 public:
  // Adds to `affected` the groups that must be admitted again.
  void observe(const ObjectChange& change, absl::flat_hash_set<Group*>& affected);
  const void* find(std::string_view kind, const std::string& key, Group& asker);
  void forget(Group& asker);

 private:
  struct Entry {
    std::shared_ptr<const void> object;
    absl::flat_hash_set<Group*> askers;
  };

  absl::flat_hash_map<std::string, Entry> entries_;
  absl::flat_hash_map<const Group*, std::vector<std::string>> lookups_;
};

}  // namespace platoon
