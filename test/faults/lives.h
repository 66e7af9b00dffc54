#pragma once

#include "faults/trouble.h"

namespace platoon::test {

// Runs gangs through their lives under seeded faults: nodes die, pods succeed and are collected,
// minimums change, and revisions roll. All have one priority, so only a rollback may evict.
TroubleResult live_through_trouble(int seed);

}  // namespace platoon::test
