#pragma once

// Small traces that tests write or roll.

#include <string>

#include "replay/replay.h"
#include "support/dice.h"

namespace platoon::test {

struct MadeTrace {
  std::string queues;  // The entries of the list, in YAML.
  // name,submit,duration,members,gpus,priority,queue,expected_runtime and perhaps user.
  std::string rows;
  int nodes = 1;  // Of 8 GPUs.

  SchedulerOptions options() const;
  Scenario scenario() const;
  History play() const { return replay(scenario(), options()); }
  std::string text() const;
};

// A few jobs of all sizes, in queues with any settings. Unless it is truthful, they declare
// anything or nothing.
MadeTrace random_trace(Dice& dice, bool is_truthful);

}  // namespace platoon::test
