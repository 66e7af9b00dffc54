#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/resources.h"
#include "model/time.h"
#include "scheduler/plugin.h"

namespace platoon {

struct WeightedScore {
  const ScorePlugin* plugin;
  int weight;  // From 1 to kMaxWeight.
};

inline constexpr int kMaxWeight = 1'000'000;

// The pipeline for the pods that name one scheduler. The stages point into `plugins`.
// The check of requests against free resources is the engine's own, and always on.
struct Profile {
  std::string scheduler_name;
  std::vector<std::unique_ptr<Plugin>> plugins;

  const GroupPlugin* groups = nullptr;
  const NetworkPlugin* network = nullptr;
  std::vector<const FilterPlugin*> filters;
  std::vector<WeightedScore> scores;
  std::vector<ReservePlugin*> reserves;
  std::vector<const PermitPlugin*> permits;

  // Extended resources that the fit check leaves out, by name and by the part before the slash.
  std::vector<std::string> ignored_resources;
  std::vector<std::string> ignored_resource_groups;
  Duration permit_timeout = std::chrono::seconds(300);

  // Takes `plugin`, and puts it last in every stage that it implements.
  void add(std::unique_ptr<Plugin> plugin, int weight = 1);
};

struct SchedulerOptions {
  std::vector<Profile> profiles;  // At least one.
  std::vector<std::string> gpu_resources = default_gpu_resources();
  // Offline, a pod that names no profile goes to the first. Live, it is another scheduler's.
  bool adopt_all_pods = false;
  // After a failed bind or a refused permit. It doubles each time.
  Duration initial_backoff = std::chrono::seconds(1);
  Duration max_backoff = std::chrono::seconds(10);
};

}  // namespace platoon
