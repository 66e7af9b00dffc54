#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/hardware/numa.h"
#include "model/labels.h"
#include "model/node_selector.h"
#include "model/resources.h"
#include "model/taints.h"

namespace platoon {

struct HostPort {
  int32_t port = 0;
  std::string protocol = "TCP";
  std::string ip = "0.0.0.0";

  auto operator<=>(const HostPort&) const = default;
};

inline bool conflict(std::span<const HostPort> some, std::span<const HostPort> others) {
  constexpr std::string_view kEveryAddress = "0.0.0.0";
  for (const HostPort& a : some) {
    for (const HostPort& b : others) {
      if (a.port == b.port && a.protocol == b.protocol &&
          (a.ip == b.ip || a.ip == kEveryAddress || b.ip == kEveryAddress))
        return true;
    }
  }
  return false;
}

// The weakest link that a pod accepts between any two of its GPUs.
enum class RequiredLink { kAny, kPcieSwitch, kNvlink };

// A node has a field for this feature, where it lists the others by name.
inline constexpr std::string_view kStrictGroupsFeature = "SupplementalGroupsPolicy";
inline constexpr std::string_view kOsLabel = "kubernetes.io/os";

// All that a pod asks of a node. Pods with equal demands are interchangeable.
struct Demand {
  // The effective request, with init containers, sidecars and overhead. No zero amounts.
  SharedResources requests;
  // The same for scoring, where a container without a request counts 100m and 200Mi.
  int64_t scored_cpu_millis = 0;
  int64_t scored_memory_bytes = 0;

  // The kubelet grants GPUs container by container. These count nvidia.com/gpu and amd.com/gpu.
  SharedList<int> container_gpus;       // Sidecars, then containers; those with none are left out.
  int init_gpus = 0;                    // The most that an ordinary init container asks for.
  SharedList<AlignedRequests> aligned;  // In the order in which the containers start.
  RequiredLink required_link = RequiredLink::kAny;

  Labels node_selector;
  Shared<NodeSelector> required_node_affinity;
  SharedList<Toleration> tolerations;
  SharedList<HostPort> host_ports;
  // A kubelet that lacks one of these, or runs on another operating system, rejects the pod.
  SharedList<std::string> node_features;
  SharedText os;  // Empty for any.

  auto operator<=>(const Demand&) const = default;
};

}  // namespace platoon
