#pragma once

#include <map>
#include <memory>

#include "scheduler/rule_plugin.h"

namespace platoon {

// For how long from their start the pods need their nodes to stay open.
Duration time_needed(std::span<const Pod* const> pods);
// Whether they might run into any window, however far off.
bool has_no_known_end(std::span<const Pod* const> pods);

// Keeps jobs from the nodes that would close under them, for maintenance or for good.
class Deadlines final : public ConstraintPlugin, public PreferencePlugin, public WatchPlugin {
 public:
  Deadlines();
  ~Deadlines() override;

  void advance(Time now) { now_ = now; }

  void count_node(const Node& node, int sign) override;
  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;
  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;

  // Below a pod's own preferences, and above all of platoon's but that for healthy nodes.
  static constexpr int kWeight = 100;

 private:
  struct Rules;

  std::unique_ptr<Rules> rules_;
  std::map<Time, int> closings_;  // With how many nodes close then.
  Time now_;
};

}  // namespace platoon
