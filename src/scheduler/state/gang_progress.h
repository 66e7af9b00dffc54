#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

// What a gang's tree means for each of its pods, given those that have started. The default value
// is that of a lone pod. It points to the pods, so it is derived again whenever they change.
class GangProgress {
 public:
  using Pods = std::vector<const Pod*>;

  // Also completes `admission`, as its plugin returned it: fills in what the plugin left out, and
  // corrects `minimum`, `missing` and `wait` for what the subgroups and the leaders need.
  static GangProgress derive(const Members& members, Admission& admission);

  // The ready pods that are tried first for the minimum, by rank: with subgroups, those that take
  // the fewest GPUs. `missing` is lower if other subgroups take fewer pods. Empty if any will do.
  const Pods& essential() const { return parts().essential_; }
  // The ready pods of each subgroup beyond the minimum, which start together or not at all.
  const std::vector<Pods>& together() const { return parts().together_; }
  // Whether a ready pod must wait for more members of its subgroup.
  bool is_withheld(const Pod& pod) const {
    return std::ranges::binary_search(parts().withheld_, &pod);
  }

  // How many placed pods the gang can lose and still have its minimum.
  int spare() const { return parts().spare_; }
  // For a gang without subgroups, after so many more of its pods are placed, or fewer.
  void add_spares(int count) { parts_->spare_ += count; }
  // Whether a placed pod may be one of those. It may not if it is a leader, or if its subgroup
  // needs it.
  bool can_spare(const Pod& pod) const {
    return !std::ranges::binary_search(parts().indispensable_, &pod);
  }

  // A running subgroup that its parent can do without. It goes whole.
  struct SpareSubgroup {
    Pods pods;
    int parent = 0;  // Equal for siblings.
    int most = 0;    // How many of those may go.
  };
  const std::vector<SpareSubgroup>& spare_subgroups() const { return parts().spare_subgroups_; }

 private:
  // Out of line, because most groups are lone pods, which have none.
  struct Parts {
    void apply_leaders(const Members& members, Admission& admission);
    void apply_subgroups(const Members& members, Admission& admission);

    Pods essential_;
    std::vector<Pods> together_;
    Pods withheld_;       // Sorted by address.
    Pods indispensable_;  // Sorted by address.
    std::vector<SpareSubgroup> spare_subgroups_;
    int spare_ = 0;
  };

  const Parts& parts() const {
    static const Parts none;
    return parts_ ? *parts_ : none;
  }

  std::unique_ptr<Parts> parts_;
};

}  // namespace platoon
