#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/time.h"

namespace platoon {

// Finds the nodes that fail jobs though no monitor says so. Most failures are the job's own, so it
// blames a node only for a run of them that is too unlikely to be chance.
class Suspicions {
 public:
  struct Failure {
    std::string job;
    std::string node;
    Time started;
    int members = 1;  // Of its gang, any of which could have been the first to fail.

    auto operator<=>(const Failure&) const = default;
  };

  // Events carry no time, so these two count as of the next call of take_blamed().
  void note_failure(Failure failure) { failures_.push_back(std::move(failure)); }
  void note_success(const std::string& node);
  std::vector<std::string> take_blamed(Time now);

  bool empty() const { return jobs_.empty(); }
  // The one node on which the job keeps failing, or null.
  const std::string* shunned_by(const std::string& job) const;

 private:
  struct Job {
    std::string node;  // Empty once it has failed on several.
    int failures = 0;
    Time failed_at = Time::min();
  };
  struct Strike {
    std::string job;
    double chance;  // That it would have come about on a sound node.
  };

  bool strike(const Failure& failure, Time now);
  void count_end(bool has_failed);
  void sweep(Time now);

  std::vector<Failure> failures_;
  std::map<std::string, Job> jobs_;
  std::map<std::string, std::vector<Strike>> strikes_;  // By node, since its last success.
  // Before it has seen any, it takes one job in twenty to fail.
  double ended_ = 20;
  double failed_ = 1;
  Time swept_at_;
};

}  // namespace platoon
