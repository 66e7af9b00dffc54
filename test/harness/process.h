#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/test_data.h"

namespace platoon::test {

// Polls until `condition` holds. Returns false if it still does not after `limit`.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::milliseconds limit = std::chrono::seconds(60));

// A loopback port that was free a moment ago.
int free_port();

// A child process. It is killed with this object, and with the thread that started it.
class Process {
 public:
  // `command[0]` is a path. `environment` holds NAME=VALUE entries on top of the parent's.
  explicit Process(const std::vector<std::string>& command,
                   const std::vector<std::string>& environment = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);
  // The exit status, 128 plus the signal that ended it, or nothing if it outlasts `limit`.
  std::optional<int> wait(std::chrono::milliseconds limit = std::chrono::seconds(60));

  // What it has written so far.
  std::string output() const;
  std::string errors() const;
  // Waits until standard error holds `text`.
  [[nodiscard]] bool logs(const std::string& text) const;

 private:
  TempDir folder_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

// Runs a program to its end. Throws if it fails.
std::string output_of(const std::vector<std::string>& command);

}  // namespace platoon::test
