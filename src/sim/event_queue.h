#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "model/time.h"

namespace platoon {

struct ScheduledEvent {
  Time time;
  std::function<void()> play;
  // If it is set and true when the event is next in line, the event is dropped, and the clock does
  // not stop for it.
  std::function<bool()> is_cancelled;
  int rank = 0;
};

// What is yet to happen in a simulation: by time, then by rank, then in the order of adding.
class EventQueue {
 public:
  void add(ScheduledEvent event) {
    const std::pair key(event.time, event.rank);
    events_.emplace(key, std::move(event));
  }

  std::optional<Time> next_time() {
    for (; !events_.empty(); events_.erase(events_.begin())) {
      const ScheduledEvent& next = events_.begin()->second;
      if (!next.is_cancelled || !next.is_cancelled()) return next.time;
    }
    return std::nullopt;
  }

  // Plays the event whose time next_time() has just given. It may add others.
  void play_next() { events_.extract(events_.begin()).mapped().play(); }

 private:
  std::multimap<std::pair<Time, int>, ScheduledEvent> events_;
};

}  // namespace platoon
