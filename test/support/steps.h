#pragma once

#include "live/coordinator.h"

namespace platoon::test {

// Moves the binds to the front of the other urgent writes, which is how they are sent.
inline Coordinator::Step flattened(Coordinator::Step step) {
  step.urgent.insert(step.urgent.begin(), step.binds.begin(), step.binds.end());
  step.binds.clear();
  return step;
}

}  // namespace platoon::test
