#include <algorithm>
#include <array>

#include "plugins/volumes/storage.h"
#include "plugins/volumes/volume_plugins.h"

namespace platoon {
namespace {

// Each with the key that stands in for it on a node.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kKeys = {{
    {"topology.kubernetes.io/zone", ""},
    {"topology.kubernetes.io/region", ""},
    {"failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"},
    {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"},
}};

// An index into kKeys, and the values that a volume allows.
using Zones = std::set<std::pair<size_t, std::set<std::string, std::less<>>>>;

// "a__b". Upstream ignores a label with an empty part.
std::set<std::string, std::less<>> split_zones(std::string_view text) {
  std::set<std::string, std::less<>> zones;
  for (size_t end = 0; end != std::string_view::npos;
       text.remove_prefix(std::min(std::min(end, text.size()) + 2, text.size()))) {
    end = text.find("__");
    zones.emplace(text.substr(0, end));
  }
  if (zones.contains("")) zones.clear();
  return zones;
}

class InZones final : public Constraint {
 public:
  explicit InZones(Zones zones) : zones_(std::move(zones)) {}

  Fit filter(const NodeState& node) const override {
    const Labels& labels = node.node().labels;
    if (std::ranges::none_of(kKeys, [&](const auto& key) { return labels.contains(key.first); }))
      return Fit::yes();
    for (const auto& [index, values] : zones_) {
      auto value = labels.find(kKeys[index].first);
      if (!value) value = labels.find(kKeys[index].second);
      if (!value || !values.contains(*value)) return Fit::no();
    }
    return Fit::yes();
  }

  std::string rejection(const NodeState& /*node*/) const override {
    return "node(s) had no available volume zone";
  }

 private:
  Zones zones_;
};

class VolumeZone final : public ConstraintPlugin {
 public:
  explicit VolumeZone(const Storage& storage) : storage_(storage) {}

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& /*cluster*/) override {
    return for_each_pod<Constraints>(pods, [&](const Pod& pod) {
      Zones zones;
      for (const ClaimUse& use : pod.claims) {
        const Claim* claim =
            use.is_ephemeral ? nullptr : storage_.claims.find(Storage::key_of(pod, use));
        const Volume* volume = claim == nullptr ? nullptr : storage_.volumes.find(claim->volume);
        for (size_t i = 0; volume != nullptr && i < kKeys.size(); ++i) {
          auto values = split_zones(volume->labels.find(kKeys[i].first).value_or(""));
          if (!values.empty()) zones.emplace(i, std::move(values));
        }
      }
      return zones.empty() ? nullptr : pool_.get(zones);
    });
  }

 private:
  const Storage& storage_;
  RulePool<Zones, InZones> pool_;
};

}  // namespace

std::unique_ptr<Plugin> make_volume_zone(const Storage& storage) {
  return std::make_unique<VolumeZone>(storage);
}

}  // namespace platoon
