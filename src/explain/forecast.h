#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/virtual_cluster.h"

namespace platoon {

// All that the engine knows, but for its moves and the nodes' faults, which its plans report.
Snapshot snapshot_of(const Scheduler& scheduler, Time now);

// Runs the engine, with all its timers, through the pods' declared ends. No new job comes.
class Forecast {
 public:
  struct Start {
    Time time;
    std::string node;
  };

  // Runs until nothing more happens without time passing.
  Forecast(const Snapshot& snapshot, SchedulerOptions options);

  // Goes on until `is_enough` says so, nothing more can happen, or its budget of work is spent.
  void run(const std::function<bool()>& is_enough);

  Scheduler& scheduler() { return cluster_.scheduler(); }
  // As the engine first saw them.
  const std::vector<PodReport>& pods() const { return pods_; }
  // The first bind of each pod that waited, by uid.
  const absl::flat_hash_map<std::string, Start>& starts() const { return starts_; }
  // The pods that are evicted for each job.
  const std::map<std::string, std::set<std::string>>& victims() const { return victims_; }
  // In whole sentences.
  std::vector<std::string> assumptions() const;

 private:
  void cycle();
  void end_in_time(const Pod& pod);

  VirtualCluster cluster_;
  std::vector<PodReport> pods_;
  absl::flat_hash_map<std::string, Start> starts_;
  std::map<std::string, std::set<std::string>> victims_;
  std::set<std::string> evicted_;  // Their uids.
  std::vector<Pod> successors_;
  int endless_ = 0;
  int newly_endless_ = 0;  // They have had no bearing on any start yet.
  bool has_given_up_ = false;
};

}  // namespace platoon
