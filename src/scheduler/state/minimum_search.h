#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

// The sets of ready pods with which a gang may start. Such a set gives the gang its minimum, and
// also each subgroup that it takes a pod from, unless that subgroup could not have it anyway.
// Subgroups with a leader count before those without. Of equal pods the lower ranks go first, and
// so do the earlier of equal subgroups, which keeps the number of sets small.
class MinimumSearch {
 public:
  using Pods = std::vector<const Pod*>;
  // kStarted, kAbsent, or for a ready pod a number from 0 that it shares with those that fit alike.
  // The lower numbers are tried first.
  using ShapeOf = std::function<int(const Pod*)>;
  static constexpr int kStarted = -1;
  static constexpr int kAbsent = -2;
  // Whether the pods fit together. It is also asked about parts of a set, to give up early.
  using Fits = std::function<bool(const Pods&, bool is_whole_set)>;
  enum class Measure { kGpus, kPods };

  // Borrows the admission's tree.
  MinimumSearch(const Admission& admission, const ShapeOf& shape_of);

  // Set if not even all ready pods would do.
  std::optional<cause::SubgroupShort> shortfall() const;
  // The ready pods of subgroups that cannot have their minimum.
  Pods stranded() const;
  bool allows(std::span<const Pod* const> pods) const;
  // Visits the subgroups that could have their minimum, with whether `pods` give it to them. Those
  // below one that they do not give it to are left out.
  void for_each_subgroup(std::span<const Pod* const> pods,
                         const std::function<void(const GangSpec&, bool is_met)>& visit) const;

  // The set that takes the least, as far as a short search tells. There must be no shortfall.
  Pods least(Measure measure) const;
  // Backtracks until a whole set fits, or `steps` run out. `room` bounds the pods of each shape.
  // With `joining`, the set also starts the widest subgroup of that pod that has yet to start.
  bool find(const Fits& fits, std::span<const int64_t> room, int64_t& steps,
            const Pod* joining = nullptr) const;

 private:
  using Counts = std::vector<int>;  // By kind.

  // Ready pods that are interchangeable.
  struct Kind {
    Pods pods;  // By rank.
    int shape = 0;
    int64_t gpus = 0;  // Of each.
    bool leads = false;
    std::vector<int> subgroups;  // All that it is in.
  };

  // The gang itself is the first. They are numbered depth first.
  struct Subgroup {
    const GangSpec* spec = nullptr;
    int end = 0;                // One past its last descendant.
    bool has_minimum = true;    // False if it only has topology.
    std::vector<int> children;  // Those with a minimum, cheapest first.
    std::vector<int> kinds;
    std::vector<int> leaders;  // The kinds of those that are in no child.
    const Pod* absent_leader = nullptr;
    bool has_leader = false;
    int started = 0;
    int min_pods = 0;
    int min_children = 0;
    int min_led_children = 0;
    int twin = 0;  // The first sibling that it could be swapped with.
    // An estimate of what its minimum takes.
    int64_t pods = 0;
    int64_t gpus = 0;
  };

  class Builder;
  class Backtracker;

  // For each subgroup, whether it has its minimum with so many of each kind.
  std::vector<bool> met_by(const Counts& counts) const;
  Counts count(std::span<const Pod* const> pods) const;
  Counts all() const;
  cause::SubgroupShort shortfall_of(int id) const;

  std::vector<Subgroup> subgroups_;
  std::vector<Kind> kinds_;
  absl::flat_hash_map<const Pod*, int> kind_of_;
  std::vector<bool> is_possible_;  // By subgroup: all ready pods give it its minimum.
};

}  // namespace platoon
