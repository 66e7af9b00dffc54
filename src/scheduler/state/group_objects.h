#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <memory>
#include <string>
#include <utility>

#include "scheduler/state/group.h"
#include "scheduler/state/keyed_set.h"

namespace platoon {

// The objects that a GroupPlugin looks up, and which groups and pods have asked for each.
class GroupObjects {
 public:
  struct Entry {
    std::string name;  // The kind, a space and the key.
    std::shared_ptr<const void> object;
    absl::flat_hash_set<Group*> groups;
    absl::flat_hash_set<TrackedPod*> pods;
    int unsettled = 0;               // Lookups for a pod that settle() has yet to get.
    std::optional<Time> checked_at;  // Set while an OwnerCheck has no answer.
    bool is_deleted = false;
    std::optional<Time> deleted_at;  // Events carry no time, so the next admission sets it.
    Time absent_for = Time::min();   // As in OwnerAbsent.
  };
  using Lookups = absl::InlinedVector<Entry*, 2>;

  // Adds to `affected` the groups that must be admitted again, and returns the pods whose marks or
  // group may have changed.
  std::vector<TrackedPod*> observe(const ObjectChange& change,
                                   absl::flat_hash_set<Group*>& affected);

  const void* find(std::string_view kind, const std::string& key, Group& asker);
  void forget(Group& asker);
  // Nobody is told when it changes.
  const void* peek(std::string_view kind, std::string_view key) const;

  // For a pod that may not be tracked yet. Call settle() next, with null if it will not be.
  const void* find(std::string_view kind, const std::string& key, Lookups& lookups);
  void settle(TrackedPod* asker, Lookups lookups);
  void forget(TrackedPod& asker) { settle(&asker, {}); }

  // A pod's watch can be ahead of its owner's, whose marks it would then miss. So it waits until
  // the owner is seen, or known not to exist. If it waits, this says when to ask again.
  std::optional<Time> awaits_owner(const TrackedPod& pod, Time now);
  bool is_live() const { return is_live_; }
  std::vector<OwnerCheck> take_checks() { return std::exchange(checks_, {}); }

  // Whether the group or one of its pods has asked in vain for an object whose key starts so.
  bool misses(const Group& group, std::string_view kind, std::string_view prefix) const;

  // One gang may wait for another, which calls announce() when it starts or goes.
  void follow(const std::string& group_key, Group& asker) { find(kGang, group_key, asker); }
  void announce(const Group& group, absl::flat_hash_set<Group*>& affected) const;

 private:
  static constexpr std::string_view kGang = "Gang";

  Entry& entry_for(std::string_view kind, std::string_view key);
  void drop_if_unused(const Entry& entry);

  KeyedSet<Entry, &Entry::name> entries_;
  absl::flat_hash_map<const Group*, std::vector<Entry*>> by_group_;
  absl::flat_hash_map<const TrackedPod*, Lookups> by_pod_;
  std::vector<OwnerCheck> checks_;
  bool is_live_ = false;
};

}  // namespace platoon
