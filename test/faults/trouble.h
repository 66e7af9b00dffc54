#pragma once

#include <string>

#include "faults/verdicts.h"

namespace platoon::test {

struct TroubleResult {
  std::string wrong;  // Empty if nothing went wrong.
  int evictions = 0;
  Verdicts verdicts;
  size_t decisions = 0;  // A hash of all writes, in their order.
};

// Runs the engine and the daemon's logic under seeded faults, and then without them until all
// settles. Every third seed has resource claims.
TroubleResult run_into_trouble(int seed);
// The same, with sick nodes, maintenance, spot capacity, spares and gangs that restart whole.
TroubleResult run_on_failing_hardware(int seed);

}  // namespace platoon::test
