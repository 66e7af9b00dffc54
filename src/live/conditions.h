#pragma once

#include <absl/container/node_hash_map.h>

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "live/observation.h"
#include "live/write.h"

namespace platoon {

// Brings the PodScheduled conditions in line with what the engine says. It compares states, so a
// restart or an unchanged cluster writes nothing, and of many changes only the last is written.
class Conditions {
 public:
  void observe(const Pod& pod, const Observation& observation);
  void want(Wait wait);
  // The pod is gone or bound.
  void forget(const std::string& uid) { pods_.erase(uid); }
  // A bind is out.
  void suspend(const std::string& uid);

  std::optional<ConditionWrite> next(Time now);
  // Returns whether the write told the pod something new, beyond other figures.
  bool finish(const ConditionWrite& write, const Outcome& outcome, Time now);
  std::optional<Time> retry_at() const;

 private:
  struct Entry {
    SharedText reason;
    SharedText message;
    SharedText nominated_node;
    SharedText written_gist;  // Empty until this process has written the condition.
    std::string version;
    std::unique_ptr<Wait> wanted;
    bool has_tried_version = false;  // No second write on it can succeed.
    bool is_queued = false;
    bool last_was_news = false;

    bool is_due() const;
  };

  void queue(const std::string& uid, Entry& entry);

  absl::node_hash_map<std::string, Entry> pods_;
  std::deque<std::string> due_;
  std::deque<std::pair<Time, std::string>> retries_;
};

}  // namespace platoon
