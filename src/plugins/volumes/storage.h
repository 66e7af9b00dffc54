#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "model/label_index.h"
#include "model/storage.h"
#include "scheduler/rule_plugin.h"

namespace platoon {

template <class T>
class Shelf {
 public:
  // Null if there is none. Valid until the next put().
  const T* find(std::string_view key) const {
    const auto found = objects_.find(key);
    return found == objects_.end() ? nullptr : found->second.get();
  }

  // Calls index(object, sign) for the old object and the new. False if the change is of another
  // kind.
  template <class Index>
  bool put(const ObjectChange& change, Index index) {
    if (!change.is<T>()) return false;
    if (const auto old = objects_.extract(change.key)) index(*old.mapped(), -1);
    if (auto object = change.as<T>())
      index(*objects_.emplace(change.key, std::move(object)).first->second, 1);
    return true;
  }
  bool put(const ObjectChange& change) {
    return put(change, [](const T& /*object*/, int /*sign*/) {});
  }

 private:
  std::map<std::string, std::shared_ptr<const T>, std::less<>> objects_;
};

// A claim that waits for its first consumer, as far as the choice of a node goes.
struct OpenClaim {
  VolumeNeed need;
  std::string selected_node;
  std::string promised_volume;
  bool is_on_any_node = false;  // Whatever node is selected.
  std::string key;              // "namespace/name". May be left out if no other pod uses the claim.

  auto operator<=>(const OpenClaim&) const = default;
};

// The storage objects, who uses each claim, and which volumes are set aside for seated pods.
class Storage final : public ReservePlugin, public WatchPlugin {
 public:
  // What an open claim gets: an existing volume, or else a new one for the node.
  struct Choice {
    std::string volume;
    std::string node;
  };
  enum class Shortfall { kNone, kNoVolume, kNoCapacity };
  struct Match {
    Shortfall shortfall = Shortfall::kNone;
    std::vector<std::string> volumes;  // By claim; empty for a new one.
  };

  static std::string key_of(const Pod& pod, const ClaimUse& use) { return pod.ns + '/' + use.name; }

  Shelf<Claim> claims;
  Shelf<Volume> volumes;
  Shelf<StorageClass> classes;
  Shelf<CsiNode> csi_nodes;
  Shelf<CsiDriver> drivers;

  // Those of the pod's claims, smallest first.
  std::vector<OpenClaim> open_claims(const Pod& pod) const;
  bool is_open(const Claim& claim) const;
  // Leaves alone the volumes in `taken`.
  Match match(std::span<const OpenClaim> open, const Node& node,
              const std::set<std::string>& taken = {}) const;
  // Whether a class has free volumes that several nodes can reach.
  bool has_contested_volumes(const std::string& storage_class) const;
  bool has_free_volumes(const std::string& storage_class) const {
    return free_volumes_.contains(storage_class);
  }

  int users(const std::string& claim) const;
  // Null unless a seated pod has set something aside for the claim.
  const Choice* choice_for(const std::string& claim) const;
  Attachable attachable(const std::string& claim) const;
  std::vector<Attachable> attachments(const std::string& node) const;

  // Rises with each change of an object.
  uint64_t version() const { return version_; }
  // Of the choices that bear on several nodes. Equal whenever the same are made.
  uint64_t fingerprint() const { return fingerprint_; }

  void reserve(const Pod& pod, const NodeState& node) override;
  void unreserve(const Pod& pod, const NodeState& node) override;
  uint64_t checksum() const override;
  std::string audit(const Cluster& cluster) const override;
  bool observe(const ObjectChange& change) override;

 private:
  struct Assumption {
    Choice choice;
    uint64_t hash = 0;
    int pods = 0;
  };

  std::string best_volume(const OpenClaim& claim, const Node& node,
                          const std::set<std::string>& taken) const;
  Shortfall provision(const VolumeNeed& need, const Node& node) const;
  void index(const Volume& volume, int sign);

  Shelf<StorageCapacity> capacities_;
  Shelf<VolumeAttachment> attachments_;
  std::map<std::string, LabelIndex<const Volume*>> free_volumes_;  // By class.
  std::map<std::string, LabelIndex<const StorageCapacity*>> capacities_by_class_;
  std::map<std::string, std::map<std::string, const Volume*>> promised_;  // By claim, then name.
  std::map<std::string, std::set<const VolumeAttachment*>> attachments_by_node_;

  std::map<std::string, int> users_;
  std::map<std::string, Assumption> assumptions_;  // By claim.
  std::multiset<std::string> assumed_volumes_;
  std::map<const Pod*, std::vector<std::string>> assumed_by_;
  uint64_t version_ = 0;
  uint64_t fingerprint_ = 0;
};

}  // namespace platoon
