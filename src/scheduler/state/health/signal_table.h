#pragma once

#include <optional>
#include <string>

#include "model/node.h"

namespace platoon {

// The gravest that a node's marks say, apart for those that are planned and for the monitors.
struct SignalReading {
  struct Finding {
    HealthAction action = HealthAction::kNone;
    std::string signal;
  };

  Finding planned;
  Finding monitored;
  bool has_fault = false;
};

SignalReading read_signals(const HealthPolicy& policy, const Node& node, bool has_unhealthy_device);

}  // namespace platoon
