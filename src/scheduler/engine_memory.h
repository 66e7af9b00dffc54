#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/resources.h"
#include "model/time.h"

namespace platoon {

// What an engine knows beyond the objects, its past use, its moves and the nodes' faults. Another
// engine that gets it as an ObjectChange before its first cycle goes on from there.
struct EngineMemory {
  static constexpr std::string_view kKind = "EngineMemory";

  struct Seat {
    std::string pod;  // Its uid.
    std::string node;
    std::map<std::string, int64_t> requests;  // Empty if that pod waits, and so states them.

    bool operator==(const Seat&) const = default;
  };

  struct Hold {
    std::string kind;   // As in metrics.
    bool keeps_turn{};  // Tells two kinds of one name apart.
    std::string group;  // The key of its owner, which starts with a slash if that has no pods.
    std::string job;    // "namespace/name".
    std::string owner;  // The key of that job's workload.
    std::string queue;
    int32_t priority{};
    Time from;
    Time until;
    std::vector<Seat> seats;

    bool operator==(const Hold&) const = default;
  };

  struct Guest {
    std::string pod;
    Time end;
    bool is_agreed{};

    bool operator==(const Guest&) const = default;
  };

  // As in state/reservations.h.
  struct Reservation {
    std::string group;
    Time formed_at;  // Time::min() while the job only asks for one.
    bool is_guaranteed{};
    std::vector<std::string> blockers;
    std::vector<Guest> guests;
    std::set<std::string> victims;
    std::array<std::set<std::string>, 2> passed_by;
    Time inherited_wait;
    Time told_start;
    Time planned_at;
    Time plan_again_at;
    Time lapses_at;

    bool operator==(const Reservation&) const = default;
  };

  struct LikeJobs {
    std::string queue;
    int64_t gpus{};
    std::vector<Duration> runtimes;

    bool operator==(const LikeJobs&) const = default;
  };

  // A job that has lost its room to an eviction for running too long.
  struct Displaced {
    std::string job;
    Time at;
    std::string replaced_by;  // Set if it was the one that ran too long.

    bool operator==(const Displaced&) const = default;
  };

  std::vector<Hold> holds;
  std::vector<Reservation> reservations;
  std::vector<LikeJobs> like_jobs;
  std::vector<Displaced> displaced;
  std::vector<std::string> endless;            // The pods for which a reservation has lapsed.
  std::map<std::string, Time> entitled_since;  // By queue.
  int64_t idle_gpu_seconds = 0;                // What is spent of the reservations' budget.

  bool operator==(const EngineMemory&) const = default;
};

}  // namespace platoon
