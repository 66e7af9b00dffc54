#pragma once

#include <string>
#include <vector>

#include "sharing/witness.h"

namespace platoon::test {

struct TrialResult {
  bool has_legal_plan = false;    // At the start some job has one, and none fits without.
  std::string fault;              // The first. It starts with its kind and a colon.
  std::vector<Ruling> evictions;  // The legal ones.
  int too_harmful = 0;            // Of those, how many had a legal choice that does less harm.
  std::string story;              // All that happened, and the scene at the fault.
};

// Gives the scene to a real engine and judges all that it does. Victims go and come back as waiting
// jobs, and time passes, until nothing has happened for longer than an outsized plan waits.
// The engine is restarted then, and with `restarts_early` also while victims are leaving.
TrialResult run_trial(Scene scene, bool restarts_early, const Thresholds& thresholds = {});

}  // namespace platoon::test
