#pragma once

// The nodes' past faults as text. docs/health.md describes the format.

#include <string>
#include <string_view>

#include "model/hardware/health.h"
#include "model/result.h"

namespace platoon {

// Small enough for a ConfigMap: if need be it leaves out the nodes whose last fault is the oldest.
std::string write_fault_history(const FaultHistory& history);
[[nodiscard]] Result<FaultHistory> read_fault_history(std::string_view text);

}  // namespace platoon
