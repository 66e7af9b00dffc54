#pragma once

// What became of a scenario under one scheduler. All figures and pictures derive from this.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/time.h"

namespace platoon {

// A history lasts at least this long, so that a mean over one moment is that moment's value.
inline constexpr Duration kShortestHistory = std::chrono::milliseconds(1);

// A span of time that one member spent in one way.
struct Spell {
  enum class Use {  // page/map.js knows these by number.
    kWaiting,
    kIdle,  // Bound, while too few of its gang were.
    kWorking,
    kLost,  // It was restarting, or did work that it later had to do again.
  };

  enum class Cause : uint8_t { kEviction, kFault, kMove };

  int member;
  int node;  // An index into History::nodes, or -1 before its first bind.
  Use use;
  Time from;
  Time to;
  Cause cause = Cause::kEviction;  // For kLost.
};

struct NodeHistory {
  std::string name;
  std::string rack;
  int gpus = 0;  // The most that it ever had.
};

struct CapacityChange {
  Time time;
  int node;
  int gpus;  // From then on.
};

struct JobOutcome {
  // These three describe its last run, which neither a fault nor a move ends. One that was cut off,
  // or still goes on, has no finish.
  std::optional<Time> start;
  std::optional<Time> finish;
  std::vector<int> nodes;  // One for each member, by rank.
  int restarts = 0;
  int interruptions = 0;  // Of those, how many a node's fault has caused.
  int moves = 0;
  std::string queue;
  bool is_waiting = false;       // At the end.
  bool is_half_started = false;  // At the end it holds nodes, and does not run.
  std::string why_waiting;
};

struct History {
  enum class Ending {
    kDone,      // Nothing more could happen, or the recording ended.
    kDeadlock,  // Half-started gangs were left holding nodes.
    kLivelock,  // Evictions went on and on while no job finished.
    kOverfull,  // So many pods of a trace piled up that the replay was broken off.
  };

  std::string config;
  bool has_faults = false;
  bool is_recorded = false;  // What really happened. It does not tell evictions from ends.
  Ending ending = Ending::kDone;
  Time end;
  std::vector<NodeHistory> nodes;
  std::vector<CapacityChange> capacity;  // In the order of time.
  std::vector<JobOutcome> jobs;          // As in the scenario.
  std::vector<Spell> spells;
  std::map<std::string, double> share_gpus;  // By queue, if the config has queues.
};

}  // namespace platoon
