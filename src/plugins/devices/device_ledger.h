#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "plugins/devices/allocator.h"
#include "scheduler/device_tracker.h"
#include "scheduler/rule_plugin.h"

namespace platoon {

// Whom a claim is reserved for on behalf of a pod: its native PodGroup, if the claim was made or is
// already reserved for that, or else the pod itself.
DeviceConsumer consumer_for(const Pod& pod, const DeviceClaim& claim);

// Whether a pod on this node gets an extended resource through a claim.
bool is_served(const std::string& resource, const Node& node);

// The resource claims, and the devices that they have or that are set aside for them. A cluster has
// one, which all profiles share.
class DeviceLedger final : public DeviceTracker, public ReservePlugin, public WatchPlugin {
 public:
  struct Entry {
    std::shared_ptr<const DeviceClaim> object;  // Null for one that platoon has yet to make.
    std::multiset<std::string> seated;          // The uids of its pods that use a node.
    std::optional<DeviceAllocation> assumed;    // Chosen here, and not yet seen in the object.
    // A write that may take effect until the claim is seen to change. It is sent until then.
    std::optional<ClaimWrite> in_flight;
    std::set<std::string> members;  // The uids of the pods that use it through their PodGroup.
    int pods_away = 0;              // They will come back, so `assumed` is kept for them.
    const DeviceAllocation* charged = nullptr;  // What the inventory counts as in use.

    bool is_unused() const { return seated.empty() && !in_flight; }
    const DeviceAllocation* allocation() const {
      return object && object->allocation ? &*object->allocation : assumed ? &*assumed : nullptr;
    }
  };

  Inventory inventory;
  Allocator allocator{inventory};
  // Set by a strategy that knows better than "the fullest GPU" where a share should go.
  std::function<Allocator::Waste(const Pod&, const NodeState&)> waste;

  // Null if there is none.
  const Entry* find(const std::string& key) const;
  // Of the pod's requests that classes serve on this node; `node` may be null for any.
  DeviceWish extended_wish(const Pod& pod, const Node* node) const;
  // Those of the claims that exist or, on this node, will.
  std::vector<std::string> keys_of(const Pod& pod, const Node* node) const;
  static std::string extended_key(const Pod& pod);

  // Whether the claim's allocation may still be made anew for the sake of another member.
  bool is_draft(const std::string& key) const;
  // How many such pods fit, up to `most`, if the drafts make way as far as they can. It also uses
  // the drafts `joined`. `is_wide`: a member of its gang may take wide devices.
  DeviceRoom room_for(const DeviceSeeker& pod, std::span<const std::string> joined, int most,
                      bool is_wide);
  // A new attempt begins, which must leave the drafts so far as they are.
  void close_drafts();
  // No rollback will return to a state between the seats so far.
  void drop_drafts();
  // Rises with each change of the drafts, or of the devices that are free beside them.
  uint64_t draft_changes() const { return draft_changes_; }

  void note_in_flight(const std::string& key, const ClaimWrite& write);
  uint64_t epoch() const { return inventory.epoch() + switches_; }

  void describe(Node& node) override;
  void describe(Pod& pod, const Pays& pays) override;
  Changes take_changes() override;
  void count_unused_claims_as_free(bool is_on) override;
  void expect_return(const Pod& pod) override;
  std::vector<Preparation> tidy(const std::function<bool(const std::string&)>& waits) override;

  void reserve(const Pod& pod, const NodeState& node) override;
  void unreserve(const Pod& pod, const NodeState& node) override;
  uint64_t checksum() const override;
  std::string audit(const Cluster& cluster) const override;
  void count_node(const Node& node, int sign) override;
  bool observe(const ObjectChange& change) override;

 private:
  struct Draft {
    DeviceWish wish;
    size_t seat;  // That of its first user.
    bool is_wide = false;
  };
  // A pod that has made or joined drafts.
  struct DraftSeat {
    const Pod* pod;
    const Node* node;
    std::vector<std::string> keys;
    std::vector<std::pair<std::string, DeviceAllocation>> replaced;  // For a rollback.
  };
  struct Redraft;

  void assume(const Pod& pod, const NodeState& state, const std::vector<std::string>& keys);
  void unassume(const Pod& pod, const NodeState& node);
  Redraft redraft_for(const DeviceSeeker& pod, std::span<const std::string> joined,
                      bool is_wide) const;
  void charge_briefly(std::span<const std::string> keys, int sign);
  void adopt(const DevicePicks& picks, std::span<const DeviceSeeker> pods,
             std::span<const std::string> keys);
  void set_assumed(const std::string& key, DeviceAllocation allocation);
  void sweep();
  void uncharge(Entry& entry, std::set<std::string>* nodes);
  const DeviceAllocation* allocation_to_charge(const Entry& entry) const;
  std::string audit_users(const Cluster& cluster) const;
  // Brings the inventory in line with the entry, which it may erase.
  void update(const std::string& key, std::set<std::string>* nodes);

  std::map<std::string, Entry> entries_;
  std::map<std::string, std::shared_ptr<const DeviceClaimTemplate>> templates_;
  std::map<const Pod*, std::vector<std::string>> seated_by_;
  std::map<const Pod*, std::vector<std::string>> away_;
  std::set<std::string> unattended_;  // With a write in flight, or a consumer that uses no node.
  Changes changes_;
  bool counts_unused_as_free_ = false;
  uint64_t switches_ = 0;  // How often a change of that may have freed or taken devices.

  std::vector<DraftSeat> seats_;  // In the order in which they were taken.
  size_t first_open_seat_ = 0;    // Those before are of earlier attempts.
  std::map<const Node*, std::vector<size_t>> seats_by_node_;
  std::map<std::string, Draft> drafts_;
  int wide_drafts_ = 0;
  uint64_t draft_changes_ = 0;
  bool has_counted_on_drafts_ = false;
};

}  // namespace platoon
