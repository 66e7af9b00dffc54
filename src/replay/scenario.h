#pragma once

// What a replay plays: a cluster, and jobs that come to it. One scenario serves every config.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "snapshot/recording.h"

namespace platoon {

// One pod of a job, through all the times that it is made.
struct JobMember {
  int job = 0;
  int gpus = 0;
  // Not bound. A trace's members share one that has no identity; pod_of() gives them theirs.
  std::shared_ptr<const Pod> pod;
  Time arrives;
  std::optional<Duration> duration;  // Nothing if it never ends.

  // These are for recordings.
  std::optional<Time> withdrawn;  // It was deleted without having run.
  std::string first_node;         // Where it is when the recording begins...
  Duration head_start{};          // ...and how much of its duration is then behind it.
};

struct ScenarioJob {
  std::string name;
  std::string queue;
  Time submit;
  int first_member = 0;
  int members = 0;
  int minimum = 1;  // It runs once so many are bound.
  int64_t gpus = 0;
  std::optional<Duration> declared_runtime;  // In place of its pods' own.
  bool was_running = false;                  // Before the recording, so it has no wait.
};

// A node fails, or returns.
struct NodeOutage {
  Time time;
  std::string node;
  bool is_down = false;
};

struct Scenario {
  std::vector<Node> nodes;
  std::vector<TimedEvent> changes;  // All that is no job, in the order of time.
  std::vector<ScenarioJob> jobs;
  std::vector<JobMember> members;   // Those of a job are adjacent.
  std::vector<NodeOutage> outages;  // In the order of time.
  bool has_faults = false;
  Duration checkpoint_every{};  // Of work. With none, a job that is stopped starts over.
  Duration restart_takes{};

  Time epoch;  // Times are shown as seconds since this.
  // Means are taken over this span: from the first submission to the last, or a whole recording.
  Time begin;
  Time end;
  bool stops_at_end = false;  // Nothing is known beyond a recording's end.

  std::vector<std::string> gpu_resources = default_gpu_resources();
  std::string rack_label;
};

// The member as its controller makes it, after `restarts` evictions.
Pod pod_of(const Scenario& scenario, int member, int restarts);

// Each job that ends declares `factor` times its true duration.
void declare_runtimes(Scenario& scenario, double factor);

}  // namespace platoon
