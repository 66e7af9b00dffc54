#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

// Allocates the devices of resource claims. So that GPUs among them count like any other in
// packing, queues, holds and preemption, it states them as amounts of kDeviceGpus on nodes and
// pods.
class DevicePlugin : public virtual Plugin {
 public:
  // Since the last call.
  struct Changes {
    std::set<std::string> nodes;
    std::set<std::string> claims;  // By "namespace/name".
    bool is_everything = false;
  };
  // Whether a claim is counted with this one of its users.
  using Pays = std::function<bool(const std::string& claim)>;

  virtual void describe(Node& node) = 0;
  virtual void describe(Pod& pod, const Pays& pays) = 0;
  virtual Changes take_changes() = 0;

  // While it imagines, the devices of a claim are free as soon as its pods are gone.
  virtual void count_unused_claims_as_free(bool is_imagining) = 0;
  // At the end of a cycle: the writes that free the claims of the pods for which `waits(uid)`.
  virtual std::vector<Preparation> tidy(const std::function<bool(const std::string&)>& waits) = 0;
};

}  // namespace platoon
