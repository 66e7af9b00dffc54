#include <algorithm>

#include "plugins/volumes/storage.h"
#include "plugins/volumes/volume_plugins.h"

namespace platoon {
namespace {

// A pod's volumes of one driver.
struct Load {
  int own = 0;
  std::set<std::string> shared;  // The handles of those that other pods may have attached.

  auto operator<=>(const Load&) const = default;
};
using Loads = std::map<std::string, Load>;

std::set<Attachable> attached_by_pods(const NodeState& node, const Storage& storage) {
  std::set<Attachable> attached;
  for (const Pod* pod : node.pods()) {
    for (const ClaimUse& use : pod->claims)
      attached.insert(storage.attachable(Storage::key_of(*pod, use)));
    for (const Disk& disk : pod->disks) attached.insert(disk.attachable);
  }
  return attached;
}

class WithinLimits final : public Constraint {
 public:
  WithinLimits(Loads loads, const Storage& storage) : loads_(std::move(loads)), storage_(storage) {}

  Fit filter(const NodeState& node) const override {
    if (bars(node)) return Fit::no();
    const CsiNode* csi_node = storage_.csi_nodes.find(node.node().name);
    Fit fit = Fit::yes();
    for (const auto& [driver, load] : loads_) {
      if (csi_node == nullptr || !csi_node->limits.contains(driver)) continue;
      std::set<Attachable> attached = attached_by_pods(node, storage_);
      int64_t added = 0;
      for (const std::string& handle : load.shared)
        added += attached.contains({driver, handle}) ? 0 : 1;
      if (added + load.own == 0) continue;
      for (Attachable& other : storage_.attachments(node.node().name))
        attached.insert(std::move(other));
      const int64_t left = csi_node->limits.at(driver) - added -
                           std::ranges::count(attached, driver, &Attachable::driver);
      if (left < 0) return Fit::no();
      if (load.own > 0) fit.pods = std::min(fit.pods, static_cast<int>(left / load.own));
    }
    return fit;
  }

  bool bars(const NodeState& node) const override { return missing_driver(node) != nullptr; }
  std::string rejection(const NodeState& node) const override {
    const std::string* driver = missing_driver(node);
    return driver != nullptr ? "node(s) didn't have the CSI driver " + *driver
                             : "node(s) exceed max volume count";
  }
  uint64_t epoch() const override { return storage_.version(); }

 private:
  const std::string* missing_driver(const NodeState& node) const {
    for (const auto& [name, load] : loads_) {
      const CsiDriver* driver = storage_.drivers.find(name);
      if (driver == nullptr || !driver->must_be_installed) continue;
      const CsiNode* csi_node = storage_.csi_nodes.find(node.node().name);
      if (csi_node == nullptr || !csi_node->drivers.contains(name)) return &name;
    }
    return nullptr;
  }

  Loads loads_;
  const Storage& storage_;
};

class NodeVolumeLimits final : public ConstraintPlugin {
 public:
  explicit NodeVolumeLimits(const Storage& storage) : storage_(storage) {}

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& /*cluster*/) override {
    std::map<std::string, int> mates = count_claims(pods);
    return for_each_pod<Constraints>(pods, [&](const Pod& pod) {
      Loads loads;
      for (const ClaimUse& use : pod.claims) {
        const std::string key = Storage::key_of(pod, use);
        const auto [driver, handle] = storage_.attachable(key);
        if (driver.empty()) continue;
        if (mates[key] + storage_.users(key) > 1) {
          loads[driver].shared.insert(handle);
        } else {
          ++loads[driver].own;
        }
      }
      for (const Disk& disk : pod.disks) {
        if (!disk.attachable.driver.empty())
          loads[disk.attachable.driver].shared.insert(disk.attachable.handle);
      }
      return loads.empty() ? nullptr : pool_.get(loads, storage_);
    });
  }

 private:
  const Storage& storage_;
  RulePool<Loads, WithinLimits> pool_;
};

}  // namespace

std::unique_ptr<Plugin> make_volume_limits(const Storage& storage) {
  return std::make_unique<NodeVolumeLimits>(storage);
}

}  // namespace platoon
