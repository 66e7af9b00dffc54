#include "scheduler/placement/attempt.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include "scheduler/placement/search.h"

namespace platoon {

Attempt::Attempt(Transaction& transaction, Index& index, const Group& group)
    : group_(group),
      view_(index.view(group.profile->network, group.admission.whole.topology_keys())),
      layout_(transaction, *view_.tree),
      placer_(layout_) {
  const std::vector<const Pod*> pods(group.ready.begin(), group.ready.end());
  const std::vector<Rules> rules = rules_for(pods, *group.profile, transaction.cluster());
  Ranking* ranking = nullptr;
  Ranking* bound = nullptr;
  for (size_t i = 0; i < pods.size(); ++i) {
    const TrackedPod* pod = group.ready[i];
    if (i == 0 || group.ready[i - 1]->evaluator != pod->evaluator ||
        (!rules.empty() && rules[i - 1] != rules[i])) {
      ranking = rules.empty() ? &index.ranking(pod->evaluator, view_)
                              : &index.ranking(pod->evaluator, view_, rules[i]);
      bound =
          ranking->rules().ties().non_monotonic ? &index.ranking(pod->evaluator, view_) : ranking;
      has_preferences_ = has_preferences_ || !ranking->rules().preferences.empty();
    }
    members_.push_back({pod, pod->requests, ranking, static_cast<int>(i), bound});
  }
  for (const TrackedPod* pod : group.placed) {
    anchors_.push_back({pod, pod->node});
    layout_.anchor(pod->node);
  }
}

bool Attempt::place_next() {
  if (group_.admission.missing > 0) return place_minimum(group_.admission.missing);
  if (preferred_.empty() || !place_as_planned(preferred_)) place_most();
  return layout_.size() > 0;
}

bool Attempt::place(std::span<const Member> some) {
  const auto place_with = [&](bool preferred_slices) {
    const PlacementRequest request =
        placement_request(group_.admission.whole, some, anchors_, *view_.tree, preferred_slices);
    // For a lone pod, stated preferences are just part of the weighted score.
    const bool weighs_preferences = has_preferences_ && some.size() + anchors_.size() > 1;
    return (weighs_preferences && placer_.place_by_preference(request)) || placer_.place(request);
  };
  return (group_.admission.whole.has_preferred_slices() && place_with(true)) || place_with(false);
}

std::vector<Member> Attempt::among(std::span<const Pod* const> pods) const {
  const absl::flat_hash_set<const Pod*> wanted(pods.begin(), pods.end());
  std::vector<Member> found;
  std::ranges::copy_if(members_, std::back_inserter(found),
                       [&](const Member& member) { return wanted.contains(member.pod); });
  return found;
}

bool Attempt::place_minimum(int count) {
  if (static_cast<int>(members_.size()) == count) return place(members_);
  // Part of a valid layout need not be valid if the members' rules depend on each other.
  const std::vector<Member> essential = among(group_.progress.essential());
  if (affect_each_other(members_) || !place(members_))
    return essential.empty() ? place_any(count) : place(essential) || place_beside_leaders(count);
  std::vector<Assignment> seats = layout_.undo_to(0);
  std::ranges::sort(seats, {}, [](const Assignment& seat) { return seat.member.order; });
  std::stable_partition(seats.begin(), seats.end(), [&](const Assignment& seat) {
    return std::ranges::binary_search(essential, seat.member.order, {}, &Member::order);
  });
  for (const Assignment& seat : std::span(seats).first(count)) layout_.seat(seat.member, seat.node);
  planned_extras_.assign(seats.begin() + count, seats.end());
  return true;
}

bool Attempt::place_any(int count) {
  if (place(std::span(members_).first(count))) return true;
  std::vector<Role> roles = roles_of(members_);
  if (roles.size() == 1) return false;
  std::vector<Member> chosen;
  if (members_.size() <= kMaxSmallGang) return place_choices(roles, count, chosen);
  // Too many choices to try them all, so only the members that are easiest to place are tried.
  for (auto role = roles.rbegin(); role != roles.rend(); ++role) {
    const int64_t wanted = count - static_cast<int>(chosen.size());
    const auto taken = std::min<int64_t>({role->size(), role->bound->room(kWholeCluster), wanted});
    chosen.insert(chosen.end(), role->members.begin(), role->members.begin() + taken);
  }
  return static_cast<int>(chosen.size()) == count && place(chosen);
}

// Without subgroups, any members may join the leaders, not only the first by rank.
bool Attempt::place_beside_leaders(int count) {
  const GangSpec& whole = group_.admission.whole;
  if (whole.has_subgroups() || members_.size() > kMaxSmallGang) return false;
  std::vector<Member> chosen = among(whole.leaders);
  std::vector<Member> others = members_;
  std::erase_if(others, [&](const Member& member) {
    return std::ranges::count(whole.leaders, member.pod) > 0;
  });
  const std::vector<Role> roles = roles_of(others);
  return roles.size() > 1 && place_choices(roles, count - static_cast<int>(chosen.size()), chosen);
}

// Tries every way of choosing `count` more members from `roles`.
bool Attempt::place_choices(std::span<const Role> roles, int count, std::vector<Member>& chosen) {
  if (count == 0) return place(chosen);
  if (roles.empty()) return false;
  const std::vector<Member>& members = roles.front().members;
  for (int taken = std::min(count, roles.front().size()); taken >= 0; --taken) {
    chosen.insert(chosen.end(), members.begin(), members.begin() + taken);
    if (place_choices(roles.subspan(1), count - taken, chosen)) return true;
    chosen.erase(chosen.end() - taken, chosen.end());
  }
  return false;
}

bool Attempt::place_as_planned(const absl::flat_hash_map<const Pod*, NodeId>& nodes) {
  std::vector<Member> planned;
  std::ranges::copy_if(members_, std::back_inserter(planned),
                       [&](const Member& member) { return nodes.contains(member.pod); });
  // The plan may be older than the leader's pod.
  for (const Pod* leader : group_.admission.whole.leaders) {
    if (!nodes.contains(leader) && std::ranges::count(group_.progress.essential(), leader) > 0)
      return false;
  }
  const auto place_all = [&] {
    // One member may need another to be there first.
    for (std::vector<Member> left = planned; !left.empty();) {
      const auto try_place = [&](const Member& member) {
        return layout_.try_seat(member, nodes.at(member.pod));
      };
      if (std::erase_if(left, try_place) == 0) return false;
    }
    return true;
  };
  if (static_cast<int>(planned.size()) >= std::max(group_.admission.missing, 1) && place_all() &&
      keeps_rules(placement_request(group_.admission.whole, planned, anchors_, *view_.tree, false),
                  *view_.tree, nodes)) {
    return true;
  }
  layout_.undo_to(0);
  return false;
}

void Attempt::place_most() {
  if (place(members_)) return;
  std::vector<Member> placed;
  std::vector<Member> independent = members_;
  for (const std::vector<const Pod*>& pods : group_.progress.together()) {
    std::erase_if(independent,
                  [&](const Member& member) { return std::ranges::count(pods, member.pod) > 0; });
    std::vector<Member> tried = among(pods);
    tried.insert(tried.end(), placed.begin(), placed.end());
    if (place(tried)) placed = std::move(tried);
    layout_.undo_to(0);
  }
  if (!placed.empty()) place(placed);
  for (const Role& role : roles_of(independent)) {
    const size_t count = place_prefix(role.members, placed);
    placed.insert(placed.end(), role.members.begin(),
                  role.members.begin() + static_cast<ptrdiff_t>(count));
  }
}

size_t Attempt::place_prefix(std::span<const Member> some, std::span<const Member> besides) {
  std::vector<Assignment> best = layout_.undo_to(0);
  size_t fit = 0;
  // A binary search that starts with one member, since usually none fits.
  for (size_t too_many = some.size() + 1; too_many - fit > 1;) {
    const size_t count = fit == 0 ? 1 : (fit + too_many) / 2;
    std::vector<Member> tried(besides.begin(), besides.end());
    std::ranges::copy(some.first(count), std::back_inserter(tried));
    if (place(tried)) {
      fit = count;
      best = layout_.undo_to(0);
    } else {
      too_many = count;
    }
  }
  for (const Assignment& seat : best) layout_.seat(seat.member, seat.node);
  return fit;
}

}  // namespace platoon
