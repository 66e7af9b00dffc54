#include "replay/racks.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "plugins/topology/levels.h"

namespace platoon {

void lay_racks(std::span<Node> nodes, int nodes_per_rack, int racks_per_block) {
  const size_t width = std::to_string((nodes.size() - 1) / nodes_per_rack + 1).size();
  for (size_t i = 0; i < nodes.size(); ++i) {
    const size_t rack = i / nodes_per_rack;
    Labels& labels = nodes[i].labels;
    labels = labels.with("network.topology.nvidia.com/leaf",
                         fmt::format("rack-{:0{}}", rack + 1, width));
    if (racks_per_block == 0) continue;
    labels = labels.with("network.topology.nvidia.com/spine",
                         fmt::format("block-{:0{}}", rack / racks_per_block + 1, width));
  }
}

std::vector<std::string> network_labels(std::span<const Node> nodes,
                                        const SchedulerOptions& options) {
  const auto nodes_with = [&](std::string_view key) {
    return static_cast<int>(
        std::ranges::count_if(nodes, [&](const Node& node) { return node.labels.contains(key); }));
  };
  const NetworkPlugin* network = options.profiles.front().network;
  Levels levels = network != nullptr ? network->levels(nodes_with) : detect_levels(nodes_with);
  std::ranges::reverse(levels.keys);
  std::ranges::move(levels.unordered_keys, std::back_inserter(levels.keys));
  return levels.keys;
}

std::string rack_label(std::span<const Node> nodes, const SchedulerOptions& options) {
  for (const std::string& key : network_labels(nodes, options)) {
    std::set<std::string_view> values;
    for (const Node& node : nodes) {
      const auto value = node.labels.find(key);
      if (value && !values.insert(*value).second) return key;
    }
  }
  return "";
}

}  // namespace platoon
