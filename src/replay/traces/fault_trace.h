#pragma once

// Lists of faults, in the format of InfiniteHBD's trace.

#include <string>
#include <vector>

#include "model/result.h"
#include "model/time.h"

namespace platoon {

struct FaultTrace {
  // Faults that overlap make one outage.
  struct Change {
    Duration time;
    int node;  // In the order of their first faults.
    bool is_down;
  };

  std::vector<Change> changes;  // In the order of time.
  int nodes = 0;
};

// Every error is bad input, and names the file, the place and the cause.
[[nodiscard]] Result<FaultTrace> read_fault_trace(const std::string& path);

}  // namespace platoon
