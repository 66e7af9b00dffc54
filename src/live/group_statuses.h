#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "live/observation.h"
#include "live/write.h"

namespace platoon {

// Keeps the status of PodGroups in line with their pods. Like Conditions, it compares states.
class GroupStatuses {
 public:
  // Volcano's groups name no scheduler, so writing to them is a choice.
  GroupStatuses(std::set<std::string> scheduler_names, bool writes_volcano)
      : scheduler_names_(std::move(scheduler_names)), writes_volcano_(writes_volcano) {}

  void observe(const Observation& observation);
  void note(const Wait& wait);

  std::optional<GroupStatusWrite> next(Time now);
  void finish(const GroupStatusWrite& write, const Outcome& outcome, Time now);
  std::optional<Time> retry_at() const { return retry_at_; }

 private:
  enum State { kWaiting, kBound, kRunning, kSucceeded, kFailed, kStates };

  struct Entry {
    std::shared_ptr<const PodGroup> object;
    std::array<int, kStates> pods{};
    WaitStatus last_wait;
    std::string tried_version;
  };

  void count(const std::string& uid, std::optional<std::pair<std::string, State>> now);
  std::optional<GroupStatus> wanted(const Entry& entry) const;

  std::set<std::string> scheduler_names_;
  bool writes_volcano_;
  std::map<std::string, Entry> groups_;
  absl::flat_hash_map<std::string, std::pair<std::string, State>> pods_;  // With its group's key.
  std::set<std::string> due_;
  std::set<std::string> failed_;
  std::optional<Time> retry_at_;
};

}  // namespace platoon
