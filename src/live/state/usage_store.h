#pragma once

// The ConfigMap "usage" has the open days, and the time up to which they are counted. One write
// changes both, so nothing is counted twice. A day that is over moves to the ConfigMap of its
// month, and never changes there. Those form a ring, which bounds their size and needs no deletion.

#include <mutex>

#include "live/state/state_store.h"
#include "scheduler/usage.h"

namespace platoon {

inline constexpr const char* kUsageTopic = "usage";

class UsageStore {
 public:
  // `resume` gets what the engine is to go on from, before the store is ready.
  UsageStore(const StateStore::Owner& owner, std::function<void(UsageReport)> resume);

  void add(UsageReport report);

 private:
  Result<void> take(const std::string* text);
  void begin_anyway();
  std::string open_text();
  Result<void> close_month(const StateMap& map, const DailyUsage& days) const;

  StateStore::Owner owner_;
  std::function<void(UsageReport)> resume_;
  std::mutex mutex_;
  UsageReport open_;
  bool has_read_ = false;
  std::optional<Time> counts_from_;              // Set if it began without the stored state.
  std::map<std::string, std::string> problems_;  // By topic.
  StateStore store_;
};

// The stored days from `first` to `last`.
[[nodiscard]] Result<UsageReport> load_usage(kube::Client& client, const SchedulerName& scheduler,
                                             Day first, Day last);

}  // namespace platoon
