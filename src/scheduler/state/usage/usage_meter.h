#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/state/pod_cache.h"
#include "scheduler/usage.h"

namespace platoon {

// Counts GPU time from each pod's bind to its end. Nothing before the time that it resumes from is
// counted, and all after it that the pods still show, so a new leader counts nothing twice.
class UsageMeter {
 public:
  // 13 whole months, and the present one.
  static constexpr Duration kLongestHistory = std::chrono::days(428);

  UsageMeter(const Cluster& cluster, PodCache& pods) : cluster_(cluster), pods_(pods) {}

  // Only a call before the first settle() counts.
  void resume_from(Time until);
  // Call these two before the pod cache hears of the change. `known` may be null.
  void observe(const TrackedPod* known, const Pod& pod);
  void observe_deletion(const TrackedPod* known, const std::string& uid);

  // Events carry no time, so they count as of this. Returns the jobs that have finished.
  std::vector<FinishedJob> settle(Time now);
  // What has been used since the last call, up to the last settle().
  DailyUsage take_days();
  Time settled_at() const { return std::max(now_, floor_); }

 private:
  struct Tally {
    int64_t millis = 0;  // Of a GPU.
    int pods = 0;
    Time since;
  };
  using Tallies = std::map<UsageAccount, Tally>;

  struct Running {
    Tallies::iterator tally;
    int64_t millis = 0;
    size_t gang = 0;
  };

  struct Gang {
    FinishedJob so_far;
    int running = 0;
    Time checkpoint = Time::min();
    std::optional<Time> disrupted_at;
  };

  struct End {
    TrackedPod pod;
    std::string gang_name;
    std::optional<Running> running;
  };

  void note_end(const TrackedPod& known, const Pod& last);
  void note_earlier_ends();
  void follow(const TrackedPod& pod, const std::string& gang_name, Running& running, bool is_new);
  void leave(const Running& running);
  void close(End& end, std::vector<FinishedJob>& finished);
  void catch_up(Tallies::value_type& tally);
  void charge(const UsageAccount& account, int64_t millis, Time from, Time to);
  UsageAccount account_of(const TrackedPod& pod) const;

  const Cluster& cluster_;
  PodCache& pods_;
  Tallies tallies_;
  absl::flat_hash_map<const TrackedPod*, Running> running_;
  absl::flat_hash_map<size_t, Gang> gangs_;
  std::vector<End> ends_;
  std::map<std::string, Pod> ended_before_;  // By uid: those that had ended at the first settle().
  DailyUsage days_;
  Time floor_ = Time::min();
  Time logged_until_ = Time::max();
  Time now_;
  bool has_started_ = false;
};

}  // namespace platoon
