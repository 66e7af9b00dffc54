#include "scheduler/profile.h"

namespace platoon {

void Profile::add(std::unique_ptr<Plugin> plugin, int weight) {
  Plugin* added = plugins.emplace_back(std::move(plugin)).get();
  if (auto* stage = dynamic_cast<GroupPlugin*>(added)) groups = stage;
  if (auto* stage = dynamic_cast<NetworkPlugin*>(added)) network = stage;
  if (auto* stage = dynamic_cast<PreemptionPlugin*>(added)) preemption = stage;
  if (auto* stage = dynamic_cast<DevicePlugin*>(added)) devices = stage;
  if (auto* stage = dynamic_cast<FilterPlugin*>(added)) filters.push_back(stage);
  if (auto* stage = dynamic_cast<ScorePlugin*>(added)) scores.push_back({stage, weight});
  if (auto* stage = dynamic_cast<ReservePlugin*>(added)) reserves.push_back(stage);
  if (auto* stage = dynamic_cast<PermitPlugin*>(added)) permits.push_back(stage);
  if (auto* stage = dynamic_cast<ConstraintPlugin*>(added)) constraints.push_back(stage);
  if (auto* stage = dynamic_cast<PreferencePlugin*>(added)) preferences.push_back({stage, weight});
  if (auto* stage = dynamic_cast<WatchPlugin*>(added)) watches.push_back(stage);
}

}  // namespace platoon
