#pragma once

#include <memory>

#include "scheduler/rule_plugin.h"

namespace platoon {

// Prefers nodes that have the pod's images. An image counts by its size, and by the share of nodes
// that have it, so that the first node to pull it does not draw all pods.
class ImageLocality final : public PreferencePlugin, public WatchPlugin {
 public:
  ImageLocality();
  ~ImageLocality() override;

  Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) override;
  void count_node(const Node& node, int sign) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace platoon
