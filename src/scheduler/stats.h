#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/queue_spec.h"
#include "scheduler/gpu_usage.h"
#include "scheduler/wait_reason.h"

namespace platoon {

struct QueueReport {
  QueueSpec spec;
  Quota used;  // This and the next three include the queues below it.
  int64_t gpus = 0;
  double share_gpus = 0;  // Its fair share if every queue wanted all that it may have.
  double gpu_hours = 0;   // Since the engine started.
  int waiting_jobs = 0;
  Duration longest_wait{};
  double fair_share_gpus = 0;  // With the present demand, and past use.
  double weight_scale = 1;     // What past use leaves of its weight.
};

struct Stats {
  struct Count {
    int groups = 0;
    int pods = 0;
  };

  // Numbers of nodes, but for the last.
  struct Health {
    int excluded = 0;
    int avoided = 0;
    int on_probation = 0;
    int before_maintenance = 0;
    int over_limit = 0;  // A monitor wants them excluded, and they are not.
    int64_t faults = 0;  // Since the engine started.
  };

  GpuUsage usage;
  Health health;
  std::map<WaitReason, Count> waiting;
  std::map<std::string_view, int> holds;  // By what they are for.
  int broken_gangs = 0;
  // Since the engine started: how often a search has yielded, and given up, by what it was for.
  int64_t yields = 0;
  std::map<std::string_view, int64_t> given_up;
  // GPU time that reservations have left idle since the engine started, and may still leave idle.
  double idle_gpu_seconds = 0;
  double idle_budget_gpu_seconds = 0;
  std::vector<QueueReport> queues;  // By name.
};

}  // namespace platoon
