#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "model/pod.h"
#include "scheduler/plan.h"

namespace platoon {

// For a dry run: where platoon would have put the latest pods, and where they went. Thread-safe.
class Shadow {
 public:
  void would_bind(const Bind& bind);
  // Returns the node that platoon chose, the first time that one of those pods is seen bound.
  std::optional<std::string> observe(const Pod& pod);
  std::string json() const;

 private:
  struct Entry {
    Bind bind;
    std::string actual;
  };

  mutable std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::deque<std::string> order_;
};

}  // namespace platoon
