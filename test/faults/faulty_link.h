#pragma once

#include <array>
#include <functional>
#include <vector>

#include "faults/lagging_cluster.h"

namespace platoon::test {

// Between a daemon and the cluster: events come late or twice, and writes are late, refused or
// lost.
class FaultyLink {
 public:
  enum Fate { kLands, kIsLate, kIsRefused, kIsLost, kLosesItsAnswer, kLandsAfterItsTimeout };
  struct Flight {
    Write write;
    bool is_awaited = true;  // If not, its sender has heard of a timeout.
  };

  struct Daemon {
    std::function<void(Observation)> observe;
    std::function<void(const Outcome&)> finish;
    // If set, it hears of each try at a write before finish() does.
    std::function<void(const Flight&, Fate, int status)> on_try;
  };

  FaultyLink(LaggingCluster& cluster, Dice& dice, Daemon daemon)
      : cluster_(cluster), dice_(dice), daemon_(std::move(daemon)) {}

  bool is_idle() const { return flights_.empty(); }
  void send(Write write) { flights_.push_back({std::move(write)}); }
  void deliver_events(bool has_faults);
  void land_writes(bool has_faults, Time now);

  // A dead process's writes land or are lost before the Lease lets the next one list.
  void cut(Time now);
  void list();

 private:
  LaggingCluster& cluster_;
  Dice& dice_;
  Daemon daemon_;
  std::array<size_t, LaggingCluster::kLogs> read_{};
  std::vector<Flight> flights_;
};

}  // namespace platoon::test
