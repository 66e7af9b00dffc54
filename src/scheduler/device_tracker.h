#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

// The engine's view of the cluster's one ledger of devices and resource claims. The ledger states
// the GPUs among the devices on nodes and pods (see claimed_gpus()), so that they count like any
// other in packing, queues, holds and preemption.
class DeviceTracker {
 public:
  // Since the last call.
  struct Changes {
    std::set<std::string> nodes;
    std::set<std::string> claims;    // By "namespace/name".
    bool is_everything = false;      // Any pod with claims may have changed.
    bool redescribes_nodes = false;  // So may what describe() says of those nodes.
  };
  // Whether a claim is counted with this one of its users.
  using Pays = std::function<bool(const std::string& claim)>;

  virtual ~DeviceTracker() = default;

  virtual void describe(Node& node) = 0;
  virtual void describe(Pod& pod, const Pays& pays) = 0;
  virtual Changes take_changes() = 0;

  // While this is on, a claim's devices are free as soon as none of its pods is on a node. That is
  // what an eviction would bring about.
  virtual void count_unused_claims_as_free(bool is_on) = 0;
  // The pod is about to leave its node, and will come back. It then gets the devices that it has.
  virtual void expect_return(const Pod& pod) = 0;
  // At the end of a cycle: the writes that free the claims of the pods for which `waits(uid)`.
  virtual std::vector<Preparation> tidy(const std::function<bool(const std::string&)>& waits) = 0;
};

// Allocates resource claims. Without one in the profile, its pods can have none.
class ClaimPlugin : public virtual Plugin {
 public:
  // The same one in all profiles.
  virtual DeviceTracker& devices() const = 0;
};

}  // namespace platoon
