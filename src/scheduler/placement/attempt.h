#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/index/index.h"
#include "scheduler/placement/cohorts.h"
#include "scheduler/placement/placer.h"
#include "scheduler/state/group.h"
#include "scheduler/state/minimum_search.h"

namespace platoon {

// One try at placing ready members of a group. It changes nothing unless its layout is kept.
class Attempt {
 public:
  using Nodes = absl::flat_hash_map<const Pod*, NodeId>;

  // With `progress`, this and the searches that use the attempt may throw Pause.
  Attempt(Transaction& transaction, Index& index, const Group& group, Progress* progress = nullptr);

  const Group& group() const { return group_; }
  Transaction& transaction() { return layout_.transaction(); }
  Layout& layout() { return layout_; }
  // By rank. Of a large gang that runs, only some more than there is room for.
  const std::vector<Member>& members() const { return members_; }
  const std::vector<Anchor>& anchors() const { return anchors_; }
  Cohorts& cohorts() { return cohorts_; }
  Progress* progress() const { return progress_; }
  // The narrowest level of the tree that the whole group must stay in.
  int required_level() const;
  // Whether a failure may have missed a layout.
  bool hit_search_limit() const;
  // Whether it has used up its allowance, so that not even the room on each node may be known.
  bool is_exhausted() const;

  // The members that are among these pods, by rank.
  std::vector<Member> among(std::span<const Pod* const> pods) const;

  // Places what the group needs next: its minimum, or else as many extra members as fit.
  bool place_next();
  // Where extra members go if those nodes still have room.
  void prefer(Nodes nodes) { preferred_ = std::move(nodes); }
  // Places all of `some`, or none.
  bool place(std::span<const Member> some) { return place(some, Effort::kFull); }
  // The same, but it never pauses.
  bool place_at_once(std::span<const Member> some);
  // The member, held to one class of nodes.
  Member confined(Member member, const NodeClass& only);
  // Places the gang's essential members or first ranks, or else any others that make up its
  // minimum. If more fit, it may leave room beside them, and planned_extras() says where.
  bool place_minimum();
  const std::vector<Assignment>& planned_extras() const { return planned_extras_; }
  void set_planned_extras(std::vector<Assignment> seats) { planned_extras_ = std::move(seats); }
  // Places the members on the given nodes if that is still valid and meets the minimum, else none.
  bool place_as_planned(const absl::flat_hash_map<const Pod*, NodeId>& nodes);
  // Places the longest prefix of `some` that fits together with `besides`, and returns its length.
  size_t place_prefix(std::span<const Member> some, std::span<const Member> besides = {});
  // Decides which cohorts may be split, and returns whether any has been. Only place_next() does so
  // by itself. Call it while the layout is empty, and before any victim is taken off its node.
  bool judge_cohorts();

 private:
  // Backtracking is not worth its cost where a failure only means fewer extra members.
  enum class Effort { kQuick, kFull };

  std::vector<int> likely_extras(Index& index) const;
  void add_members(Index& index);
  void open(Index& index, const Member& member);
  [[noreturn]] void pause_with(Index& index, Member member);
  bool place(std::span<const Member> some, Effort effort);
  bool place_anywhere(std::span<const Member> some, Effort effort);
  bool place_needed();
  bool place_other_choice(std::span<const Member> tried, std::span<const Member> besides = {},
                          const Pod* joining = nullptr);
  const MinimumSearch& choices();
  void keep_only(std::span<const Member> minimum);
  void make_room_to_grow();
  void place_most(bool with_subgroups);
  void add_subgroup(const GangProgress::Pods& subgroup);
  std::vector<Member> seated() const;

  const Group& group_;
  Index& index_;
  Progress* progress_;
  int64_t doubts_;  // Before it began.
  Index::View view_;
  Layout layout_;
  Placer placer_;
  Cohorts cohorts_;
  std::vector<Member> members_;  // By rank.
  std::vector<const Ranking*> refined_;
  std::vector<Anchor> anchors_;
  std::vector<Assignment> planned_extras_;
  Nodes preferred_;
  bool has_preferences_ = false;
  std::optional<MinimumSearch> choices_;
  std::vector<Role> shapes_;  // As `choices_` numbers them.
  int64_t choice_steps_;
  size_t members_tried_ = 0;
};

}  // namespace platoon
