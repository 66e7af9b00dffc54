#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "model/result.h"

namespace platoon::kube {

// Runs a program, found by PATH and without a shell, and returns its standard output. `environment`
// holds NAME=VALUE entries on top of this process's. Another exit status than 0 is an error, which
// quotes standard error, and standard output too unless that `is_secret`.
//
// A program that outlasts the limit is killed with its children. It is not waited for, since one
// that is stuck in a driver may never die.
struct Program {
  std::vector<std::string> command;
  std::vector<std::string> environment;
  std::chrono::milliseconds limit;
  bool is_secret = false;
  // If set, it gets each line of standard error at once.
  std::function<void(std::string_view)> on_error_line;
};
[[nodiscard]] Result<std::string> run_program(const Program& program, const std::stop_token& stop);

// Whether a program that was killed is still there.
bool has_stuck_program();

}  // namespace platoon::kube
