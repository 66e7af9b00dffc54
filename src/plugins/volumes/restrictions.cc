#include <algorithm>

#include "plugins/volumes/storage.h"
#include "plugins/volumes/volume_plugins.h"

namespace platoon {
namespace {

struct Exclusions {
  std::vector<Disk> disks;
  std::set<std::string> claims;  // ReadWriteOncePod claims that another pod has or wants.
  Ties ties;

  auto operator<=>(const Exclusions&) const = default;
};

bool conflict(const Disk& a, const Disk& b) {
  return a.id == b.id && !(a.is_shareable && b.is_shareable) &&
         (a.monitors.empty() ||
          std::ranges::find_first_of(a.monitors, b.monitors) != a.monitors.end());
}

class Exclusive final : public Constraint {
 public:
  Exclusive(const Exclusions& exclusions, const Storage& storage)
      : Constraint(exclusions.ties), exclusions_(exclusions), storage_(storage) {}

  Fit filter(const NodeState& node) const override {
    if (is_claim_in_use() || has_conflict(node)) return Fit::no();
    return std::ranges::all_of(exclusions_.disks, &Disk::is_shareable) ? Fit::yes() : Fit{1};
  }

  std::string rejection(const NodeState& node) const override {
    if (has_conflict(node)) return "node(s) had no available disk";
    return "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
           "already in-use by another pod";
  }

  uint64_t epoch() const override { return is_claim_in_use() ? 1 : 0; }
  uint64_t fingerprint() const override { return epoch(); }

 private:
  bool is_claim_in_use() const {
    return std::ranges::any_of(exclusions_.claims,
                               [&](const std::string& key) { return storage_.users(key) > 0; });
  }

  bool has_conflict(const NodeState& node) const {
    return !exclusions_.disks.empty() && std::ranges::any_of(node.pods(), [&](const Pod* pod) {
      return std::ranges::find_first_of(pod->disks, exclusions_.disks, conflict) !=
             pod->disks.end();
    });
  }

  Exclusions exclusions_;
  const Storage& storage_;
};

class VolumeRestrictions final : public ConstraintPlugin {
 public:
  explicit VolumeRestrictions(const Storage& storage) : storage_(storage) {}

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& /*cluster*/) override {
    std::map<std::string, int> mates = count_claims(pods);
    return for_each_pod<Constraints>(pods, [&](const Pod& pod) {
      Exclusions exclusions{pod.disks};
      for (const ClaimUse& use : pod.claims) {
        const std::string key = Storage::key_of(pod, use);
        const Claim* claim = storage_.claims.find(key);
        if (claim == nullptr ||
            std::ranges::count(claim->need.access_modes, "ReadWriteOncePod") == 0)
          continue;
        if (mates[key] + storage_.users(key) > 1) exclusions.claims.insert(key);
        exclusions.ties.affects_peers = exclusions.ties.affects_peers || mates[key] > 1;
      }
      return exclusions == Exclusions() ? nullptr : pool_.get(exclusions, storage_);
    });
  }

 private:
  const Storage& storage_;
  RulePool<Exclusions, Exclusive> pool_;
};

}  // namespace

std::unique_ptr<Plugin> make_volume_restrictions(const Storage& storage) {
  return std::make_unique<VolumeRestrictions>(storage);
}

}  // namespace platoon
