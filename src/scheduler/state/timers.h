#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "model/time.h"

namespace platoon {

struct Group;

// Every time at which the engine must run without an event. Each owner, which is any object's
// address, has one timer for each group, and one for no group.
class Timers {
 public:
  // Replaces the timer; no time cancels it. When it is due, the group is reviewed.
  void set(const void* owner, Group* group, std::optional<Time> time) {
    if (const auto old = times_.extract({group, owner})) queue_.erase({old.mapped(), group, owner});
    if (!time) return;
    times_[{group, owner}] = *time;
    queue_.emplace(*time, group, owner);
  }

  void cancel_all(Group& group) {
    auto timer = times_.lower_bound({&group, nullptr});
    while (timer != times_.end() && timer->first.first == &group) {
      queue_.erase({timer->second, &group, timer->first.second});
      timer = times_.erase(timer);
    }
  }

  // Removes the timers that are due, and returns their groups.
  std::vector<Group*> take_due(Time now) {
    std::vector<Group*> groups;
    while (!queue_.empty() && *next() <= now) {
      const auto [time, group, owner] = *queue_.begin();
      set(owner, group, std::nullopt);
      if (group != nullptr) groups.push_back(group);
    }
    return groups;
  }

  std::optional<Time> next() const {
    return queue_.empty() ? std::nullopt : std::optional(std::get<Time>(*queue_.begin()));
  }

 private:
  std::map<std::pair<Group*, const void*>, Time> times_;
  std::set<std::tuple<Time, Group*, const void*>> queue_;
};

}  // namespace platoon
