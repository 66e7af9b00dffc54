#pragma once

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
    const auto [entry, added] = retries_.try_emplace(key, now + kPause);
    if (!added && entry->second > now) return false;
    entry->second = now + kPause;
    return true;
  }

  // Forgets those that are no longer asked for, and says when the next may be due.
  std::optional<Time> sweep(Time now) {
    std::erase_if(retries_, [&](const auto& entry) { return entry.second <= now; });
    return retries_.empty() ? std::nullopt : std::optional(now + kPause);
  }

 private:
  static constexpr Duration kPause = std::chrono::seconds(3);

  std::map<std::string, Time> retries_;
};

}  // namespace platoon
