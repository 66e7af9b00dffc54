#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/index/index.h"
#include "scheduler/placement/layout.h"
#include "scheduler/state/group.h"

namespace platoon {

// Members that wait for nodes of one class, as long as waiting can get them that: a role for one
// GPU model, since the slowest GPU sets the pace, and a gang for one clique.
struct Cohort {
  std::string key;                   // As in NodeClass.
  std::optional<std::string> value;  // Set by those that are placed.
  std::vector<bool> has;             // By Member::order.
  int placed = 0;
  bool is_split = false;     // No class could hold it, so any nodes will do.
  bool has_refused = false;  // It has ruled out a layout for which no other was found.

  bool is_by_model() const { return key.empty(); }
};

// The cohorts of one attempt. Most groups have none.
class Cohorts {
 public:
  using Place = std::function<bool(std::span<const Member>)>;

  Cohorts(const Group& group, Index& index, const Index::View& view, Layout& layout);

  bool empty() const { return all_.empty(); }
  // The first that has refused a layout and is not split, or null.
  const Cohort* in_the_way() const;
  // Whether any with this key is not split.
  bool binds(std::string_view key) const;
  bool allows(std::span<const Assignment> seats) const { return broken_by(seats) == all_.size(); }

  // Fills the empty layout by `place`, which it may call again with members held to one class.
  bool place(std::span<const Member> some, const Place& place);
  bool hit_search_limit() const { return hit_search_limit_; }

  // Splits those that no class could hold, judging by `place_next` with other pods gone. That may
  // look at every pod, so it is done once, and only when the answer matters. Returns whether any
  // split.
  bool split_hopeless(std::span<const Member> members, const std::function<bool()>& place_next);
  void split_all();

 private:
  void add(Cohort cohort, const std::function<bool(const TrackedPod&)>& is_member);
  std::string_view value_on(const Cohort& cohort, NodeId node) const;
  size_t broken_by(std::span<const Assignment> seats) const;
  bool place_by_class(std::span<const Member> some, const Place& place);
  std::vector<std::string> classes_with_room(const Cohort& cohort, std::span<const Member> some,
                                             int besides) const;
  std::vector<Member> confined(std::span<const Member> some, const Cohort& cohort,
                               const std::string& value) const;
  bool could_be_split(const Cohort& cohort, std::span<const Member> members) const;
  bool fits_part_of_cluster(const std::function<bool()>& place_next);
  void remove_others(bool only_foreseeable, DomainId end);
  bool could_be_held(const Cohort& cohort, std::span<const Member> members,
                     const std::function<bool()>& place_next);

  const Group& group_;
  Index& index_;
  const Index::View& view_;
  Layout& layout_;
  std::vector<Cohort> all_;
  int tries_ = 0;  // In the call of place() under way.
  bool hit_search_limit_ = false;
  bool is_judged_ = false;
};

// Whether the pod lets its role run on several GPU models.
bool mixes_models(const Pod& pod);

}  // namespace platoon
