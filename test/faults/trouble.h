#pragma once

#include <string>

namespace platoon::test {

struct TroubleResult {
  std::string wrong;  // Empty if nothing went wrong.
  int evictions = 0;
};

// Runs the engine and the daemon's logic under seeded faults, and then without them until all
// settles. Every third seed has resource claims.
TroubleResult run_into_trouble(int seed);

}  // namespace platoon::test
