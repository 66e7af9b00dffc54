#pragma once

#include "scheduler/state/bind_refusals.h"
#include "scheduler/state/budgets.h"
#include "scheduler/state/cluster.h"
#include "scheduler/state/evictions/eviction_notices.h"
#include "scheduler/state/evictions/eviction_plans.h"
#include "scheduler/state/evictions/move_log.h"
#include "scheduler/state/health/health_tracker.h"
#include "scheduler/state/holds.h"
#include "scheduler/state/pod_cache.h"
#include "scheduler/state/reservations.h"
#include "scheduler/state/run_times.h"
#include "scheduler/state/timers.h"
#include "scheduler/state/unlisted_kinds.h"

namespace platoon {

// All that the engine knows of the cluster, and what it has under way there.
struct ClusterState {
  ClusterState(const SchedulerOptions& scheduler_options, PodCache::QueueFor queue_for)
      : options(scheduler_options), pods(cluster, options, std::move(queue_for)) {}

  const SchedulerOptions& options;
  Cluster cluster{options};
  PodCache pods;
  Budgets budgets{[this](const std::string& uid) {
    const TrackedPod* pod = pods.find(uid);
    return pod != nullptr && pod->is_being_evicted;
  }};
  EvictionPlans evictions{pods, budgets};
  EvictionNotices notices{pods, options};
  MoveLog moves;
  Holds holds{cluster, pods.changes().relieved_nodes};
  Reservations reservations;
  RunTimes run_times;
  BindRefusals refusals;
  HealthTracker health;
  UnlistedKinds unlisted;
  Timers timers;
  Time now;
};

}  // namespace platoon
