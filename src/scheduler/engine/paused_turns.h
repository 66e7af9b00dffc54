#pragma once

#include <list>

#include "scheduler/placement/progress.h"
#include "scheduler/queue/backlog.h"

namespace platoon {

// A group's turn. If its search yields, it goes on in a later step.
struct Turn {
  Group* group = nullptr;
  uint64_t number = 0;  // Those that began earlier have lower ones.
  Progress progress;
  int64_t work = 0;           // So far.
  Backlog::News missed;       // The part that it has searched may not show this.
  bool was_hindered = false;  // By the room that an earlier search holds.
};

// The turns that have yielded, in the order of their next slices.
class PausedTurns {
 public:
  bool empty() const { return all_.empty(); }
  std::list<Turn>& all() { return all_; }
  const std::list<Turn>& all() const { return all_; }

  Turn begin(Group& group) { return {&group, ++begun_}; }
  // A few take turns, so that one long search holds up no other, and the first of many like ones
  // soon answers for the rest.
  void put_aside(Turn turn, bool is_new) {
    constexpr size_t kMostTakingTurns = 4;
    const size_t place = is_new ? all_.size() : std::min(all_.size(), kMostTakingTurns - 1);
    all_.insert(std::next(all_.begin(), static_cast<ptrdiff_t>(place)), std::move(turn));
  }
  Turn take_next() {
    Turn next = std::move(all_.front());
    all_.pop_front();
    return next;
  }
  // Returns whether the group had one.
  bool cancel(const Group& group) {
    return all_.remove_if([&](const Turn& turn) { return turn.group == &group; }) > 0;
  }

 private:
  std::list<Turn> all_;
  uint64_t begun_ = 0;
};

}  // namespace platoon
