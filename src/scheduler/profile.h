#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "model/hardware/health.h"
#include "model/hardware/provisioning.h"
#include "model/queue_spec.h"
#include "model/resources.h"
#include "model/time.h"
#include "scheduler/device_tracker.h"
#include "scheduler/rule_plugin.h"
#include "scheduler/vendor_plugin.h"
#include "scheduler/work.h"
#include "scheduler/workload_plugin.h"

namespace platoon {

struct WeightedScore {
  const ScorePlugin* plugin;
  int weight;  // From kTieBreak to kMaxWeight.
};

inline constexpr int kMaxWeight = 1'000'000;
// The weight of a score that only breaks ties among the others.
inline constexpr int kTieBreak = 0;
inline constexpr int64_t kPointsPerWeight = 1024;

constexpr int64_t weighted(int score, int weight) {
  return std::clamp(score, 0, kMaxScore) * (weight == kTieBreak ? 1 : weight * kPointsPerWeight);
}

struct WeightedPreference {
  PreferencePlugin* plugin;
  int weight;
};

// A scheduler extender that may veto nodes. platoon calls none, so its pods cannot be placed.
struct Extender {
  std::vector<std::string> resources;  // It handles the pods that ask for any; with none, all pods.
};

// Owns plugins, and lists those of their stages that see the whole cluster, whichever profile
// places a pod.
struct PluginSet {
  std::vector<std::unique_ptr<Plugin>> plugins;

  std::vector<ReservePlugin*> reserves;
  std::vector<WatchPlugin*> watches;
  std::vector<WorkloadPlugin*> workloads;
  std::vector<const VendorPlugin*> vendors;

  void add(std::unique_ptr<Plugin> plugin);
};

// The extension points at which a configuration has a plugin on.
struct EnabledAt {
  bool filter = true;
  bool score = true;
  bool permit = true;
  bool post_filter = true;
  // At any point but filter and score. Without this, a plugin is kept only if it runs at those two.
  bool elsewhere = true;
};

// The pipeline for the pods that name one scheduler.
// The check of requests against free resources is the engine's own, and always on.
struct Profile : PluginSet {
  std::string scheduler_name;

  const GroupPlugin* groups = nullptr;
  const NetworkPlugin* network = nullptr;
  const PreemptionPlugin* preemption = nullptr;
  DeviceTracker* devices = nullptr;  // Null if it allocates no resource claims.
  std::vector<const FilterPlugin*> filters;
  std::vector<WeightedScore> scores;
  std::vector<const PermitPlugin*> permits;
  std::vector<ConstraintPlugin*> constraints;
  std::vector<WeightedPreference> preferences;

  // Extended resources that the fit check leaves out, by name and by the part before the slash.
  std::vector<std::string> ignored_resources;
  std::vector<std::string> ignored_resource_groups;
  Duration permit_timeout = std::chrono::seconds(300);
  Duration repair_timeout = std::chrono::seconds(300);
  Duration reserve_after = std::chrono::seconds(600);  // 0: never.
  Duration reservation_lapse = std::chrono::hours(6);

  // Takes `plugin`, and puts it last in every stage that it implements and that is on.
  void add(std::unique_ptr<Plugin> plugin, int weight = 1, EnabledAt on = {});
};

// Where the engine changes its ways to bound its cost. Tests lower these to get there on small
// clusters.
struct Thresholds {
  // A step starts nothing new after this much work, and a search yields after as much.
  int64_t slice = 12 * Work::kPerMillisecond;
  // A search gives up after this much in all, and as much again for each 1,000 members.
  int64_t allowance = 2'000 * Work::kPerMillisecond;
  // On more than twice as many nodes, the search for victims starts with so many.
  int shortlist_nodes = 64;
  // From so many pods on, the engine keeps count of an elastic gang itself.
  size_t large_gang = 512;
};

struct SchedulerOptions {
  std::vector<Profile> profiles;  // At least one.
  PluginSet common;               // What belongs to no one profile.
  std::vector<std::string> gpu_resources = default_gpu_resources();
  std::vector<Extender> extenders;
  Policy policy;
  std::optional<HealthPolicy> health;  // Nothing if the plugin NodeHealth is off.
  std::optional<ProvisioningClass> provisioning;
  Thresholds thresholds;
  // A simulation shows what is decided, and not how long that takes.
  bool gives_notice = true;
  bool has_queues = true;    // If not, queue objects are ignored too.
  bool keeps_usage = false;  // For Scheduler::take_usage() and Plan::finished.
  // A replay reads no messages, and saves the work of wording them.
  bool tells_waits = true;
  // For tests: recounts every tally after each cycle and transaction, and stops on a difference.
  bool checks_invariants = false;
  // Offline, a pod that names no profile goes to the first. Live, it is another scheduler's.
  bool adopt_all_pods = false;
  // After a failed bind or a refused permit. It doubles each time.
  Duration initial_backoff = std::chrono::seconds(1);
  Duration max_backoff = std::chrono::seconds(10);

  // The cluster's one plugin of a type, added on first use: state that several plugins share.
  template <class T>
  T& shared() {
    for (const auto& plugin : common.plugins) {
      if (auto* found = dynamic_cast<T*>(plugin.get())) return *found;
    }
    common.add(std::make_unique<T>());
    return shared<T>();
  }

  // One stage of `common` and of all profiles.
  template <class Stage>
  std::vector<Stage*> all(std::vector<Stage*> PluginSet::*stage) const {
    std::vector<Stage*> found = common.*stage;
    for (const PluginSet& profile : profiles)
      found.insert(found.end(), (profile.*stage).begin(), (profile.*stage).end());
    return found;
  }
};

}  // namespace platoon
