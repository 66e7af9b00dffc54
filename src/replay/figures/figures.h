#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/history.h"
#include "replay/scenario.h"

namespace platoon {

inline constexpr int kMostGpusOfSmallJob = 8;

// From a job's submission to the start of its last run. Percentiles are by nearest rank, among
// the jobs that started.
struct WaitFigures {
  std::string name;
  int jobs = 0;
  int never_started = 0;
  Duration median{};
  Duration p95{};
  Duration max{};
};

// GPU-hours here are those within the scenario's span.
struct QueueFigures {
  WaitFigures waits;
  double gpu_hours = 0;
  // These two need a config with queues. It is owed its share while it asks for as much.
  std::optional<double> share_gpu_hours;
  std::optional<double> owed_gpu_hours;
};

// Of the gangs that ran.
struct LocalityFigures {
  int gangs = 0;
  double mean_nodes = 0;
  std::optional<double> mean_racks;
  std::optional<double> in_fewest_racks;  // The share that an empty cluster could not do better.
};

struct Figures {
  // Means over the scenario's span.
  double utilization = 0;
  double useful_utilization = 0;  // Without what was lost.
  double fragmentation = 0;

  double gpu_hours_half_started = 0;
  double gpu_hours_preempted = 0;
  double gpu_hours_failed = 0;
  double gpu_hours_moved = 0;
  // Summed over the large jobs: the time that each waited while as many GPUs as it needs were free.
  double hours_beside_free_gpus = 0;
  // Of the GPU time from each pod's first bind to its end, the share of work that was kept.
  double goodput = 1;
  int restarts = 0;
  int interruptions = 0;
  int moves = 0;
  int left_waiting = 0;
  int left_half_started = 0;

  WaitFigures all;
  WaitFigures large;  // Above 8 GPUs.
  std::vector<WaitFigures> by_size;
  std::vector<QueueFigures> by_queue;
  LocalityFigures locality;
};

Figures figures_of(const Scenario& scenario, const History& history);

struct ReplayRun {
  History history;
  Figures figures;
};

}  // namespace platoon
