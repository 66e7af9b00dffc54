#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "model/time.h"

namespace platoon {

// For writes that the engine repeats until it sees their effect: lets each through once, and again
// after a pause in case it failed.
class OnceEach {
 public:
  // `key` names the object and its version.
  bool is_due(const std::string& key, Time now) {
    Entry& entry = entries_[key];
    if (entry.retry_at > now) return false;
    entry.retry_at = now + kPause;
    ++entry.unrefused;
    pauses_.emplace_back(entry.retry_at, key);
    return true;
  }

  // Returns whether every try so far was refused, so that none can take effect.
  bool finish(const std::string& key, bool is_refused) {
    const auto found = entries_.find(key);
    if (!is_refused || found == entries_.end()) return false;
    --found->second.unrefused;
    return found->second.unrefused == 0;
  }

  // Forgets the writes whose pause is over, and returns when the next may be due.
  std::optional<Time> sweep(Time now) {
    for (; !pauses_.empty() && pauses_.front().first <= now; pauses_.pop_front()) {
      const auto entry = entries_.find(pauses_.front().second);
      if (entry != entries_.end() && entry->second.retry_at <= now) entries_.erase(entry);
    }
    return entries_.empty() ? std::nullopt : std::optional(now + kPause);
  }

 private:
  static constexpr Duration kPause = std::chrono::seconds(3);

  struct Entry {
    Time retry_at = Time::min();
    int unrefused = 0;
  };

  std::map<std::string, Entry> entries_;
  std::deque<std::pair<Time, std::string>> pauses_;  // By their ends.
};

}  // namespace platoon
