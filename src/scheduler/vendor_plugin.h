#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/gpu_amount.h"
#include "scheduler/plugin.h"

namespace platoon {

// Translates the conventions of a GPU vendor, a cloud or another scheduler into the engine's terms.
// It holds for the whole cluster, whichever profile has it.
class VendorPlugin : public virtual Plugin {
 public:
  // Completes a node before the engine stores it, with labels or its `gpu_model`. The node may have
  // been through this call before.
  virtual void describe(Node& /*node*/) const {}
  // Rises whenever all nodes must be described again.
  virtual uint64_t epoch() const { return 0; }

  // How much of a GPU one unit of the resource is, if it is a part of one. Otherwise 0.
  virtual GpuAmount gpu_fraction(std::string_view /*resource*/) const { return {}; }

  // What people call a domain of this node label. Empty if the plugin does not know the key.
  virtual std::string level_name(std::string_view /*key*/) const { return ""; }
  // The values of a topology label which mean that the node's place is unknown.
  virtual std::vector<std::string> unknown_domain_values() const { return {}; }
};

}  // namespace platoon
