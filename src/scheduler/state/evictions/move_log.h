#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "scheduler/move_history.h"

namespace platoon {

// The moves of the last day, and those whose victims have yet to go.
class MoveLog {
 public:
  struct UnderWay {
    uint64_t eviction;
    std::map<std::string, std::string> new_nodes;  // By the victim's uid.
    uint64_t checked_at = 0;                       // A version of the cluster.
  };

  void note(const std::string& job, Time now) {
    for (; !order_.empty() && order_.front().at + kSpan <= now; order_.pop_front()) {
      const auto oldest = times_.find(order_.front().job);
      oldest->second.erase(oldest->second.begin());
      if (oldest->second.empty()) times_.erase(oldest);
    }
    times_[job].push_back(now);
    order_.push_back({job, now});
  }

  // From when one more move keeps the job within `per_day`, which is above 0.
  Time next_move(const std::string& job, int per_day) const {
    const auto found = times_.find(job);
    if (found == times_.end() || std::ssize(found->second) < per_day) return Time::min();
    return found->second.end()[-per_day] + kSpan;
  }

  bool empty() const { return order_.empty(); }
  const std::deque<MoveHistory::Move>& all() const { return order_; }

  std::vector<UnderWay> under_way;

 private:
  static constexpr Duration kSpan = std::chrono::days(1);

  std::map<std::string, std::vector<Time>> times_;  // By job_name().
  std::deque<MoveHistory::Move> order_;
};

}  // namespace platoon
