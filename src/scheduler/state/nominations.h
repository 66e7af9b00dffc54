#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/rule_plugin.h"

namespace platoon {

// Keeps the resources and host ports that other schedulers have nominated for their pods, against
// pods whose priority is no higher. Otherwise platoon would fill the room that their victims leave,
// and they would preempt again.
class Nominations final : public ConstraintPlugin {
 public:
  Nominations();
  ~Nominations() override;

  // Nothing for a pod that is no nominee. Returns the nodes on which that changes the room.
  std::vector<std::string> set(const std::string& uid, std::optional<Pod> pod, Cluster& cluster);
  std::vector<Pod> pods() const;
  // Adds those that its pods ask for, and forgets the others.
  void list_resources(absl::flat_hash_set<ResourceId>& in_use);

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;

 private:
  struct Nominee {
    Pod pod;
    std::vector<Amount> requests;
  };
  class LeavesRoom;
  struct Rules;

  std::map<std::string, Nominee> by_uid_;
  std::multimap<std::string, const Nominee*> by_node_;
  std::multiset<int32_t> priorities_;
  std::map<std::string, ResourceId> ids_;  // Of the resources that nominees have asked for.
  std::unique_ptr<Rules> rules_;
};

}  // namespace platoon
