#include "plugins/topology/levels.h"

#include <algorithm>

namespace platoon {
namespace {

using Keys = std::vector<std::string>;

constexpr int kMostNumberedLevels = 8;

// Each widest first.
std::vector<Keys> providers() {
  Keys eks;
  Keys topograph;
  for (int i = 0; i < kMostNumberedLevels; ++i) {
    eks.push_back("topology.k8s.aws/network-node-layer-" + std::to_string(i + 1));
    topograph.insert(topograph.begin(), "fabric.topograph.run/tier-" + std::to_string(i));
  }
  return {
      {"cloud.google.com/gce-topology-block", "cloud.google.com/gce-topology-subblock",
       "cloud.google.com/gce-topology-host"},
      {"topology.gke.io/cluster", "topology.gke.io/rack", "topology.gke.io/host"},
      eks,
      {"oci.oraclecloud.com/rdma.hpc_island_id", "oci.oraclecloud.com/rdma.network_block_id",
       "oci.oraclecloud.com/rdma.local_block_id"},
      topograph,
      {"network.topology.nvidia.com/core", "network.topology.nvidia.com/spine",
       "network.topology.nvidia.com/leaf"},
  };
}

std::vector<Keys> nvlink_domains() {
  return {{"nvidia.com/gpu.clique"},
          {"accelerator.topograph.run/domain", "accelerator.topograph.run/sub-domain"},
          {"network.topology.nvidia.com/accelerator"},
          {"oci.oraclecloud.com/host.gpu_memory_fabric_id"}};
}

Keys most_used(std::vector<Keys> choices, const std::function<int(std::string_view)>& nodes_with) {
  Keys best;
  int most = 0;
  for (Keys& keys : choices) {
    std::erase_if(keys, [&](const std::string& key) { return nodes_with(key) == 0; });
    for (const std::string& key : keys) {
      if (nodes_with(key) <= most) continue;
      most = nodes_with(key);
      best = keys;
    }
  }
  return best;
}

}  // namespace

Levels detect_levels(const std::function<int(std::string_view)>& nodes_with) {
  return {most_used(providers(), nodes_with), most_used(nvlink_domains(), nodes_with)};
}

}  // namespace platoon
