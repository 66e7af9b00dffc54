#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "scheduler/placement/layout.h"
#include "scheduler/placement/progress.h"
#include "scheduler/placement/request.h"

namespace platoon {

// Adds a request's members to a layout, all or none, as compactly as it can and with their ranks in
// the order of the domain tree.
class Placer {
 public:
  // With `progress` it may throw Pause.
  Placer(Layout& layout, Progress* progress)
      : layout_(layout), tree_(layout.tree()), progress_(progress) {}

  // It may miss the layout of a request with parts, or of roles whose rules bear on each other.
  bool place(const PlacementRequest& request);
  // For a request that place() has failed for. Looks for any layout, however loose.
  bool backtrack(const PlacementRequest& request);

  // The same, but stated preferences come before compactness. It may miss a layout.
  bool place_by_preference(const PlacementRequest& request);
  void set_progress(Progress* progress) { progress_ = progress; }
  // Whether a failure may have missed a layout.
  bool hit_search_limit() const { return steps_ <= 0 || may_have_missed_; }

 private:
  // About 50 ms of backtracking.
  static constexpr int64_t kSearchSteps = 100'000;

  bool place_within(const PlacementRequest& request, DomainId within);
  bool place_under(const PlacementRequest& request, DomainId within, LevelSet required);
  bool place_by_search(const PlacementRequest& request, std::span<const Role> roles,
                       DomainId within, LevelSet required);
  bool fill_best_node(const PlacementRequest& request, std::span<const Role> roles, DomainId within,
                      LevelSet required);
  bool place_in_widest(const PlacementRequest& request, std::span<const Role> roles,
                       DomainId within, LevelSet required);
  bool is_widest(DomainId id, DomainId within, LevelSet required) const;
  std::vector<std::vector<DomainId>> candidates(const PlacementRequest& request,
                                                std::span<const Role> roles, DomainId within,
                                                LevelSet required) const;
  bool fill(const PlacementRequest& request, std::span<const Role> roles, DomainId domain);
  bool fill_tree(const PlacementRequest& request, DomainId domain);
  bool keeps_rules_as_seated(const PlacementRequest& request, size_t mark,
                             bool with_preferred) const;
  bool fill_with_parts(const PlacementRequest& request, DomainId domain);
  bool fill_with_roles(std::span<const Role> roles, DomainId domain);
  bool fill_with_role(const Role& role, DomainId domain);
  bool fill_coupled(const PlacementRequest& request, std::span<const Role> roles, DomainId domain);
  void order_ranks(const PlacementRequest& request, size_t mark);

  Layout& layout_;
  const DomainTree& tree_;
  Progress* progress_;
  int64_t steps_ = kSearchSteps;
  int64_t tree_steps_ = kSearchSteps;
  int64_t spare_steps_ = kSearchSteps / 25;  // For what only makes a layout better.
  bool may_have_missed_ = false;
  bool follows_preferences_ = false;
};

}  // namespace platoon
