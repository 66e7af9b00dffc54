#pragma once

#include <optional>
#include <set>
#include <string>

#include "live/provisioning/api_calls.h"

namespace platoon {

// Keeps autoscalers from removing the nodes that are held. It notes on each node which annotations
// it has set, and removes no others.
class NodeGuard {
 public:
  explicit NodeGuard(const ApiCalls& api) : api_(api) {}

  // Protects these nodes and releases all others, also those of an earlier leader. Returns whether
  // nothing is left to do.
  bool protect_only(const std::set<std::string>& held);

 private:
  bool change(const std::string& name, bool protects);

  const ApiCalls& api_;
  std::optional<std::set<std::string>> guarded_;  // Those that may have its marks.
  std::set<std::string> certain_;                 // Those that do.
  int last_complaint_ = -1;
};

}  // namespace platoon
