#pragma once

#include <span>
#include <vector>

#include "scheduler/index/index.h"
#include "scheduler/placement/placer.h"
#include "scheduler/state/group.h"

namespace platoon {

// One try at placing ready members of a group. It changes nothing unless its layout is kept.
class Attempt {
 public:
  using Nodes = absl::flat_hash_map<const Pod*, NodeId>;

  Attempt(Transaction& transaction, Index& index, const Group& group);

  const Group& group() const { return group_; }
  Transaction& transaction() { return layout_.transaction(); }
  Layout& layout() { return layout_; }
  const std::vector<Member>& members() const { return members_; }
  const std::vector<Anchor>& anchors() const { return anchors_; }
  bool hit_search_limit() const { return placer_.hit_search_limit(); }

  // The members that are among these pods, by rank.
  std::vector<Member> among(std::span<const Pod* const> pods) const;

  // Places what the group needs next: its minimum, or else as many extra members as fit.
  bool place_next();
  // Where extra members go if those nodes still have room.
  void prefer(Nodes nodes) { preferred_ = std::move(nodes); }
  // Places all of `some`, or none.
  bool place(std::span<const Member> some);
  // Places `count` members: the gang's essential ones, or else any, the first ranks if they fit. If
  // the rest fit too, it leaves room beside them, and planned_extras() says where.
  bool place_minimum(int count);
  const std::vector<Assignment>& planned_extras() const { return planned_extras_; }
  // Places the members on the given nodes if that is still valid and meets the minimum, else none.
  bool place_as_planned(const absl::flat_hash_map<const Pod*, NodeId>& nodes);
  // Places as many as it can find room for, role by role.
  void place_most();
  // Places the longest prefix of `some` that fits together with `besides`, and returns its length.
  size_t place_prefix(std::span<const Member> some, std::span<const Member> besides = {});

 private:
  bool place_any(int count);
  bool place_beside_leaders(int count);
  bool place_choices(std::span<const Role> roles, int count, std::vector<Member>& chosen);

  const Group& group_;
  Index::View view_;
  Layout layout_;
  Placer placer_;
  std::vector<Member> members_;  // By rank.
  std::vector<Anchor> anchors_;
  std::vector<Assignment> planned_extras_;
  Nodes preferred_;
  bool has_preferences_ = false;
};

}  // namespace platoon
