#pragma once

// What the engine asks of an autoscaler, and what it hears back.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/node_selector.h"
#include "model/time.h"

namespace platoon {

// On a pod, it names the ProvisioningRequest that the pod waits for.
inline constexpr std::string_view kConsumesRequest =
    "autoscaling.x-k8s.io/consume-provisioning-request";
// How the names of platoon's own requests start.
inline constexpr std::string_view kRequestPrefix = "platoon-";

struct ProvisioningClass {
  std::string name;
  std::map<std::string, std::string> parameters;
};

// The nodes that one gang needs.
struct NodeRequest {
  struct PodSet {
    std::string pod;  // The name of one of them.
    int count = 0;
    Labels node_selector;

    bool operator==(const PodSet&) const = default;
  };

  std::string id;  // The same for every leader, as long as the gang needs the same.
  std::string ns;
  std::string gang;
  std::vector<PodSet> sets;
  std::map<std::string, std::string> pods;  // Their names, by uid.
  std::vector<std::string> shared_labels;   // All nodes must have the same value of each.
  std::vector<NodeSelector> pools;          // Of its queues.

  bool operator==(const NodeRequest&) const = default;
};

// All that should exist. The driver removes whatever else it has made.
struct NodeDemand {
  std::vector<NodeRequest> requests;
  std::set<std::string> held_nodes;

  bool operator==(const NodeDemand&) const = default;
};

// No object: how a NodeRequest stands, by its id.
struct RequestStatus {
  static constexpr std::string_view kKind = "RequestStatus";

  // The driver asks again, after a back-off, in the last three.
  enum class State { kPending, kDelayed, kProvisioned, kExpired, kFailed, kRefused };

  State state = State::kPending;
  Time created;
  std::string message;

  bool operator==(const RequestStatus&) const = default;
};

}  // namespace platoon
