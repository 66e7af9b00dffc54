#include "scheduler/profile.h"

namespace platoon {
namespace {

// Null if the plugin does not implement the stage, or if the stage is off.
template <class Stage>
Stage* as(const std::unique_ptr<Plugin>& plugin, bool is_on = true) {
  return is_on ? dynamic_cast<Stage*>(plugin.get()) : nullptr;
}

}  // namespace

void PluginSet::add(std::unique_ptr<Plugin> plugin) {
  if (auto* stage = as<ReservePlugin>(plugin)) reserves.push_back(stage);
  if (auto* stage = as<WatchPlugin>(plugin)) watches.push_back(stage);
  if (auto* stage = as<WorkloadPlugin>(plugin)) workloads.push_back(stage);
  if (auto* stage = as<VendorPlugin>(plugin)) vendors.push_back(stage);
  plugins.push_back(std::move(plugin));
}

void Profile::add(std::unique_ptr<Plugin> plugin, int weight, EnabledAt on) {
  const auto* filter = as<FilterPlugin>(plugin, on.filter);
  auto* constraint = as<ConstraintPlugin>(plugin, on.filter);
  const auto* score = as<ScorePlugin>(plugin, on.score);
  auto* preference = as<PreferencePlugin>(plugin, on.score);
  const bool judges_nodes =
      filter != nullptr || constraint != nullptr || score != nullptr || preference != nullptr;
  if (!judges_nodes && !on.elsewhere) return;

  if (filter != nullptr) filters.push_back(filter);
  if (constraint != nullptr) constraints.push_back(constraint);
  if (score != nullptr) scores.push_back({score, weight});
  if (preference != nullptr) preferences.push_back({preference, weight});
  if (auto* stage = as<ClaimPlugin>(plugin, on.filter)) devices = &stage->devices();
  if (auto* stage = as<PermitPlugin>(plugin, on.permit)) permits.push_back(stage);
  if (auto* stage = as<PreemptionPlugin>(plugin, on.post_filter)) preemption = stage;
  // The remaining stages cannot be turned off by themselves: the others rely on them.
  if (auto* stage = as<GroupPlugin>(plugin)) groups = stage;
  if (auto* stage = as<NetworkPlugin>(plugin)) network = stage;
  PluginSet::add(std::move(plugin));
}

}  // namespace platoon
