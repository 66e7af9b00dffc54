#include "scheduler/index/rules.h"

#include <algorithm>

#include "model/check.h"
#include "scheduler/state/admitted_nodes.h"

namespace platoon {

Ties Rules::ties() const {
  Ties all;
  for (const auto& constraint : constraints) {
    all.affects_peers = all.affects_peers || constraint->ties().affects_peers;
    all.non_monotonic = all.non_monotonic || constraint->ties().non_monotonic;
  }
  return all;
}

bool Rules::affects_scores() const {
  return std::ranges::any_of(preferences, [](const Weighted& preference) {
    return preference.rule->is_stated() && preference.rule->ties().affects_peers;
  });
}

uint64_t Rules::epoch() const {
  constexpr uint64_t kMix = 0x9e3779b97f4a7c15;
  uint64_t mixed = 0;
  for (const auto& constraint : constraints) mixed = mixed * kMix + constraint->epoch();
  for (const Weighted& preference : preferences) mixed = mixed * kMix + preference.rule->epoch();
  return mixed;
}

int Rules::narrow(int room, const NodeState& node) const {
  for (const auto& constraint : constraints) {
    if (room == 0) break;
    room = std::clamp(constraint->filter(node).pods, 0, room);
  }
  return room;
}

std::optional<Hosts> Rules::only_hosts() const {
  for (const auto& constraint : constraints) {
    std::optional<Hosts> hosts = constraint->only_hosts();
    if (hosts && hosts->size() <= kMostHosts) return hosts;
  }
  return std::nullopt;
}

std::string Rules::rejection(const NodeState& node) const {
  for (const auto& constraint : constraints) {
    if (constraint->filter(node).pods <= 0) return constraint->rejection(node);
  }
  return "";
}

std::string Rules::obstacle() const {
  for (const auto& constraint : constraints) {
    if (std::string words = constraint->obstacle(); !words.empty()) return words;
  }
  return "";
}

std::vector<std::string> Rules::founding_keys() const {
  std::vector<std::string> keys;
  for (const auto& constraint : constraints) {
    std::ranges::move(constraint->founding_keys(), std::back_inserter(keys));
  }
  return keys;
}

std::vector<Rules> rules_for(std::span<const Pod* const> pods, const Profile& profile,
                             const Cluster& cluster) {
  std::vector<Rules> all;
  const auto share_out = [&](auto answer, auto add) {
    if (answer.empty()) return;
    PLATOON_CHECK(answer.size() == pods.size());
    all.resize(pods.size());
    for (size_t i = 0; i < pods.size(); ++i) {
      if (answer[i]) add(all[i], std::move(answer[i]));
    }
  };
  for (ConstraintPlugin* plugin : profile.constraints) {
    share_out(plugin->constrain(pods, cluster),
              [](Rules& rules, auto rule) { rules.constraints.push_back(std::move(rule)); });
  }
  for (const WeightedPreference& stage : profile.preferences) {
    share_out(stage.plugin->prefer(pods, cluster), [&](Rules& rules, auto rule) {
      rules.preferences.push_back({std::move(rule), stage.weight});
    });
  }
  return all;
}

}  // namespace platoon
