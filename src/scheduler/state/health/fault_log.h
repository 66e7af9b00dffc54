#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/hardware/health.h"

namespace platoon {

// Each node's past faults, and what they say of its next.
class FaultLog {
 public:
  // Returns whether this counts as a new fault. A signal that flaps counts once an hour.
  bool open(const std::string& node, Time now);
  void close(const std::string& node, Time now);
  bool is_open(const std::string& node) const;

  // From 0 to NodeHealth::kMostRisk.
  int risk(const std::string& node, Time now) const;
  // When to ask again. Forgets a node whose faults no longer count.
  std::optional<Time> review(const std::string& node, Time now);

  // For each node it keeps the record with more faults.
  void merge(const FaultHistory& stored, Time now);
  const FaultHistory& history() const { return history_; }
  bool take_has_changed() { return std::exchange(has_changed_, false); }

 private:
  FaultHistory history_;
  bool has_changed_ = false;
};

}  // namespace platoon
