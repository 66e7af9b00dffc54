#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/time.h"

namespace platoon {

// Sets aside for a while the nodes whose kubelets keep rejecting pods. Packing would otherwise
// send every replacement back to them.
class Quarantine {
 public:
  static constexpr Duration kLength = std::chrono::minutes(10);

  // Returns whether this sets the node aside. One rejection may be a race with another scheduler.
  // If `job` is given, it takes two different ones, since the fault may lie in the job.
  bool strike(const std::string& node, Time now, const std::string& job = "") {
    const auto [entry, added] = records_.try_emplace(node, Record{.first_job = job});
    if (!added && !job.empty() && job == entry->second.first_job) return false;
    entry->second.until = now + kLength;
    const bool was_aside = entry->second.is_aside;
    entry->second.is_aside = !added;
    return !added && !was_aside;
  }

  bool holds(const std::string& node) const {
    const auto found = records_.find(node);
    return found != records_.end() && found->second.is_aside;
  }

  // Returns the nodes that may be tried again.
  std::vector<std::string> release(Time now) {
    std::vector<std::string> nodes;
    std::erase_if(records_, [&](const auto& entry) {
      if (entry.second.until <= now && entry.second.is_aside) nodes.push_back(entry.first);
      return entry.second.until <= now;
    });
    return nodes;
  }

  std::optional<Time> next_release() const {
    std::optional<Time> next;
    for (const auto& [node, record] : records_) next = earliest(next, record.until);
    return next;
  }

 private:
  struct Record {
    Time until;
    bool is_aside = false;
    std::string first_job;
  };

  std::map<std::string, Record> records_;
};

}  // namespace platoon
