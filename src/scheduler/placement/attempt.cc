#include "scheduler/placement/attempt.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "scheduler/placement/search.h"

namespace platoon {
namespace {

// For trying other members than the first. A step is about one member placed.
constexpr int64_t kChoiceSteps = 20'000;
constexpr int64_t kChoiceStepsPerMember = 8;
// Once some extra members have seats, the others wait for the group's next turn.
constexpr size_t kMostExtrasTried = 2'000;

std::vector<const Pod*> pods_of_members(std::span<const Member> members) {
  std::vector<const Pod*> pods;
  pods.reserve(members.size());
  for (const Member& member : members) pods.push_back(member.pod);
  return pods;
}

// Whether a part of a valid layout may be invalid.
bool depend_on_each_other(std::span<const Member> members) {
  return std::ranges::any_of(members,
                             [](const Member& member) { return member.bound != member.ranking; });
}

bool has_required_topology(const GangSpec& spec) {
  return !spec.topology.required.empty() ||
         std::ranges::any_of(spec.children, has_required_topology);
}

// Gives each pod the number of the narrowest subgroup that has topology rules.
void number_parts(const GangSpec& spec, absl::flat_hash_map<const Pod*, int>& parts, int& last) {
  for (const GangSpec& child : spec.children) {
    if (!child.has_own_topology()) continue;
    ++last;
    for (const RankedPod& member : child.members) parts[member.pod] = last;
    number_parts(child, parts, last);
  }
}

}  // namespace

Attempt::Attempt(Transaction& transaction, Index& index, const Group& group, Progress* progress)
    : group_(group),
      index_(index),
      progress_(progress),
      doubts_(transaction.cluster().work().doubts()),
      view_(index.view(group.profile->network, group.admission.whole.topology_keys())),
      layout_(transaction, *view_.tree),
      placer_(layout_, progress),
      cohorts_(group, index, view_, layout_),
      choice_steps_(kChoiceSteps + kChoiceStepsPerMember * std::ssize(group.ready)) {
  add_members(index);
  for (const TrackedPod* pod : group.placed) {
    anchors_.push_back({pod, pod->node});
    layout_.anchor(pod->node);
  }
  transaction.cluster().work().add(40 + 10 * std::ssize(members_) + 2 * std::ssize(anchors_));
}

// Indexes into the ready pods; none if they are few, or do not start one by one.
std::vector<int> Attempt::likely_extras(Index& index) const {
  const size_t large = layout_.state().options.thresholds.large_gang;
  if (group_.ready.size() < large || group_.admission.missing > 0 ||
      !group_.admission.whole.children.empty())
    return {};
  std::vector<int> chosen;
  absl::flat_hash_map<const ShapeEvaluator*, int64_t> left;
  for (int i = 0; i < std::ssize(group_.ready); ++i) {
    const TrackedPod& pod = *group_.ready[i];
    const auto [room, added] = left.try_emplace(pod.evaluator.get());
    if (added) {
      room->second = index.ranking(pod.evaluator, view_).room(kWholeCluster) + 1 +
                     static_cast<int64_t>(large / 8);
    }
    if (!pod.nominated_node.empty() || room->second-- > 0) chosen.push_back(i);
  }
  return chosen;
}

void Attempt::add_members(Index& index) {
  std::vector<int> orders = likely_extras(index);
  std::vector<Rules> rules;
  const auto ask_rules = [&] {
    std::vector<const Pod*> pods;
    pods.reserve(orders.size());
    for (const int order : orders) pods.push_back(group_.ready[order]);
    rules = rules_for(pods, *group_.profile, layout_.cluster());
  };
  if (!orders.empty()) ask_rules();
  // Under constraints a later member may fit where these do not.
  const auto is_free = [](const Rules& one) { return one.constraints.empty(); };
  if (orders.empty() || !std::ranges::all_of(rules, is_free)) {
    orders.resize(group_.ready.size());
    std::iota(orders.begin(), orders.end(), 0);
    ask_rules();
  }
  const auto is_like_last = [&](size_t i) {
    return i > 0 && group_.ready[orders[i - 1]]->evaluator == group_.ready[orders[i]]->evaluator &&
           (rules.empty() || rules[i - 1] == rules[i]);
  };
  const Rules none;
  Work& work = layout_.cluster().work();
  members_.reserve(orders.size());
  // New rankings come first, so that a gang of many shapes need not update the old in each slice.
  for (size_t i = 0; i < orders.size(); ++i) {
    const TrackedPod& pod = *group_.ready[orders[i]];
    const int64_t since = work.done();
    Ranking& ranking = is_like_last(i)
                           ? *members_.back().ranking
                           : index.find(pod.evaluator, view_, rules.empty() ? none : rules[i]);
    members_.push_back({&pod, pod.requests, &ranking, orders[i], &ranking});
    if (!ranking.is_new() && !ranking.has_unasked_nodes()) continue;
    if (!is_like_last(i)) open(index, members_.back());
    if (progress_ != nullptr && ranking.rules().empty() && work.keep(since))
      pause_with(index, members_.back());
  }
  for (size_t i = 0; i < members_.size(); ++i) {
    Member& member = members_[i];
    if (is_like_last(i)) {
      member.bound = members_[i - 1].bound;
      continue;
    }
    open(index, member);
    const Rules& own = member.ranking->rules();
    if (!own.empty()) refined_.push_back(member.ranking);
    has_preferences_ = has_preferences_ || !own.preferences.empty();
    if (own.ties().non_monotonic)
      member.bound = &index.ranking(tracked(*member.pod).evaluator, view_);
  }
}

void Attempt::open(Index& index, const Member& member) {
  using Pace = Refinement::Pace;
  if (!member.ranking->open(*view_.tree, progress_ != nullptr ? Pace::kYield : Pace::kGoOn))
    pause_with(index, member);
}

// Nothing is chosen yet, so what is known of one member stands for all.
void Attempt::pause_with(Index& index, Member member) {
  const Rules& rules = member.ranking->rules();
  if (rules.ties().affects_peers || rules.affects_scores())
    member.bound = &index.ranking(tracked(*member.pod).evaluator, view_);
  pause_placing(layout_, std::vector(std::max(group_.admission.missing, 1), member));
}

int Attempt::required_level() const {
  int level = 0;
  for (const std::string& key : group_.admission.whole.topology.required)
    level = std::max(level, view_.tree->level_of(key));
  return level;
}

bool Attempt::hit_search_limit() const {
  return placer_.hit_search_limit() || cohorts_.hit_search_limit() || choice_steps_ <= 0 ||
         is_exhausted() || layout_.cluster().work().doubts() != doubts_ ||
         std::ranges::any_of(refined_, &Ranking::is_in_doubt);
}

bool Attempt::is_exhausted() const {
  return layout_.cluster().work().left() <= 0 ||
         std::ranges::any_of(refined_, &Ranking::has_unasked_nodes);
}

bool Attempt::place_next() {
  if (!place_needed() && !(cohorts_.in_the_way() != nullptr && judge_cohorts() && place_needed()))
    return false;
  if (group_.admission.missing > 0 && layout_.size() + planned_extras_.size() < members_.size())
    make_room_to_grow();
  return true;
}

bool Attempt::place_needed() {
  if (group_.admission.missing > 0) return place_minimum();
  if ((preferred_.empty() || !place_as_planned(preferred_)) && !place(members_, Effort::kQuick))
    place_most(true);
  return layout_.size() > 0;
}

bool Attempt::judge_cohorts() {
  if (cohorts_.empty()) return false;
  const bool has_split = cohorts_.split_hopeless(members_, [this] { return place_needed(); });
  planned_extras_.clear();
  return has_split;
}

bool Attempt::place(std::span<const Member> some, Effort effort) {
  try {
    if (cohorts_.empty()) return place_anywhere(some, effort);
    return cohorts_.place(
        some, [&](std::span<const Member> confined) { return place_anywhere(confined, effort); });
  } catch (const Pause&) {
    pause_placing(layout_, some);
  }
}

bool Attempt::place_at_once(std::span<const Member> some) {
  placer_.set_progress(nullptr);
  const bool fits = place(some);
  placer_.set_progress(progress_);
  return fits;
}

Member Attempt::confined(Member member, const NodeClass& only) {
  Ranking* ranking =
      &index_.ranking(tracked(*member.pod).evaluator, view_, member.ranking->rules(), only);
  if (member.bound == member.ranking) member.bound = ranking;
  member.ranking = ranking;
  return member;
}

bool Attempt::place_anywhere(std::span<const Member> some, Effort effort) {
  members_tried_ += some.size();
  const GangSpec& whole = group_.admission.whole;
  Work& work = layout_.cluster().work();
  if (work.left() <= 0) return false;
  work.add(20 + 4 * std::ssize(some) + std::ssize(whole.members) / 2);
  const bool backtracks =
      effort == Effort::kFull && (!whole.children.empty() || !whole.topology.slices.empty());
  const auto place_with = [&](bool preferred_slices) {
    const PlacementRequest request =
        placement_request(whole, some, anchors_, *view_.tree, preferred_slices);
    // For a lone pod, stated preferences are just part of the weighted score.
    const bool weighs_preferences = has_preferences_ && some.size() + anchors_.size() > 1;
    return (weighs_preferences && placer_.place_by_preference(request)) || placer_.place(request) ||
           (backtracks && !preferred_slices && placer_.backtrack(request));
  };
  return (whole.has_preferred_slices() && place_with(true)) || place_with(false);
}

std::vector<Member> Attempt::among(std::span<const Pod* const> pods) const {
  const absl::flat_hash_set<const Pod*> wanted(pods.begin(), pods.end());
  std::vector<Member> found;
  std::ranges::copy_if(members_, std::back_inserter(found),
                       [&](const Member& member) { return wanted.contains(member.pod); });
  return found;
}

std::vector<Member> Attempt::seated() const {
  std::vector<Member> found;
  for (const Assignment& seat : layout_.seats()) found.push_back(seat.member);
  std::ranges::sort(found, {}, &Member::order);
  return found;
}

bool Attempt::place_minimum() {
  planned_extras_.clear();
  const auto count = static_cast<size_t>(group_.admission.missing);
  if (members_.size() < count) return false;
  if (members_.size() == count && !group_.admission.whole.has_subgroups()) return place(members_);
  std::vector<Member> first = among(group_.progress.essential());
  if (first.empty()) std::ranges::copy(std::span(members_).first(count), std::back_inserter(first));
  if (first.size() < members_.size() && !affect_each_other(members_) &&
      place(members_, Effort::kQuick)) {
    keep_only(first);
    return true;
  }
  return place(first) || place_other_choice(first);
}

// The other seats become the planned extras.
void Attempt::keep_only(std::span<const Member> minimum) {
  std::vector<Assignment> seats = layout_.undo_to(0);
  std::ranges::sort(seats, {}, [](const Assignment& seat) { return seat.member.order; });
  planned_extras_.clear();
  for (const Assignment& seat : seats) {
    if (std::ranges::binary_search(minimum, seat.member.order, {}, &Member::order)) {
      layout_.seat(seat.member, seat.node);
    } else {
      planned_extras_.push_back(seat);
    }
  }
}

const MinimumSearch& Attempt::choices() {
  if (choices_) return *choices_;
  shapes_ = roles_of(members_);
  // A large gang cannot try every choice, so it starts with the members that are easiest to place.
  if (members_.size() > kMaxSmallGang) std::ranges::reverse(shapes_);
  absl::flat_hash_map<const Pod*, int> shapes;
  for (int shape = 0; shape < std::ssize(shapes_); ++shape) {
    for (const Member& member : shapes_[shape].members) shapes[member.pod] = shape;
  }
  return choices_.emplace(group_.admission, [&](const Pod* pod) {
    if (const auto ready = shapes.find(pod); ready != shapes.end()) return ready->second;
    const bool has_started = tracked(*pod).is_placed() || !tracked(*pod).awaits_bind();
    return has_started ? MinimumSearch::kStarted : MinimumSearch::kAbsent;
  });
}

// Places `besides` with a set that MinimumSearch::find() gives. `tried` is known not to fit.
bool Attempt::place_other_choice(std::span<const Member> tried, std::span<const Member> besides,
                                 const Pod* joining) {
  if (group_.admission.whole.children.empty() &&
      std::ranges::count(members_, members_[0].ranking, &Member::ranking) == std::ssize(members_))
    return false;
  const MinimumSearch& search = choices();
  std::vector<int64_t> room;
  for (const Role& shape : shapes_) {
    shape.bound->update();
    room.push_back(shape.bound->room(kWholeCluster));
  }
  const bool parts_say_nothing = depend_on_each_other(members_);
  const auto fits = [&](MinimumSearch::Pods pods, bool is_whole_set) {
    if (!is_whole_set && parts_say_nothing) return true;
    for (const Member& member : besides) pods.push_back(member.pod);
    const std::vector<Member> some = among(pods);
    if (std::ranges::equal(some, tried, {}, &Member::order, &Member::order) || !place(some))
      return false;
    if (!is_whole_set) layout_.undo_to(0);
    return true;
  };
  int64_t unlimited = std::numeric_limits<int64_t>::max();
  return search.find(fits, room, members_.size() <= kMaxSmallGang ? unlimited : choice_steps_,
                     joining);
}

// Extra members must stay in the domain or class of the minimum, which has seats. So it moves to
// where the most of them fit.
void Attempt::make_room_to_grow() {
  const GangSpec& whole = group_.admission.whole;
  const bool is_confined = !cohorts_.empty() || !whole.topology.required.empty();
  if (!(is_confined || has_required_topology(whole)) || depend_on_each_other(members_)) return;
  const std::vector<Member> minimum = seated();
  place_most(is_confined);
  keep_only(minimum);
}

bool Attempt::place_as_planned(const absl::flat_hash_map<const Pod*, NodeId>& nodes) {
  std::vector<Member> planned;
  std::ranges::copy_if(members_, std::back_inserter(planned),
                       [&](const Member& member) { return nodes.contains(member.pod); });
  // The plan may be older than the leader's pod, or than the minimums.
  const GangSpec& whole = group_.admission.whole;
  const bool is_enough = whole.has_subgroups() || !group_.progress.essential().empty()
                             ? choices().allows(pods_of_members(planned))
                             : std::ssize(planned) >= group_.admission.missing;
  if (planned.empty() || !is_enough) return false;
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
  if (place_all() && keeps_rules(placement_request(whole, planned, anchors_, *view_.tree, false),
                                 *view_.tree, nodes)) {
    return true;
  }
  layout_.undo_to(0);
  return false;
}

// Adds as many members as it can find room for. Those that have seats may move.
void Attempt::place_most(bool with_subgroups) {
  const size_t before = layout_.size();
  const size_t enough = members_tried_ + kMostExtrasTried;
  const auto is_done = [&] { return layout_.size() > before && members_tried_ > enough; };
  absl::flat_hash_set<const Pod*> settled;
  for (const GangProgress::Pods& subgroup : group_.progress.together()) {
    settled.insert(subgroup.begin(), subgroup.end());
    if (with_subgroups && !is_done()) add_subgroup(subgroup);
  }
  for (const Assignment& seat : layout_.seats()) settled.insert(seat.member.pod);
  std::vector<Member> independent = members_;
  std::erase_if(independent, [&](const Member& member) { return settled.contains(member.pod); });

  // One subgroup's domain may be full while another's is not.
  absl::flat_hash_map<const Pod*, int> parts;
  int last_part = 0;
  number_parts(group_.admission.whole, parts, last_part);
  for (const Role& role : roles_of(independent)) {
    std::map<int, std::vector<Member>> by_part;
    for (const Member& member : role.members) by_part[parts[member.pod]].push_back(member);
    for (const auto& [part, some] : by_part) {
      if (!is_done()) place_prefix(some, seated());
    }
  }
}

// All of it if that fits, or else its minimum.
void Attempt::add_subgroup(const GangProgress::Pods& subgroup) {
  const std::vector<Member> besides = seated();
  const std::vector<Assignment> before = layout_.undo_to(0);
  GangProgress::Pods pods = pods_of_members(besides);
  pods.insert(pods.end(), subgroup.begin(), subgroup.end());
  const std::vector<Member> all = among(pods);
  const bool is_allowed = choices().allows(pods_of_members(all));
  if (is_allowed && place(all, before.empty() ? Effort::kFull : Effort::kQuick)) return;
  if (group_.admission.missing > 0 || !place_other_choice(all, besides, subgroup.front()))
    layout_.seat(before);
}

size_t Attempt::place_prefix(std::span<const Member> some, std::span<const Member> besides) {
  std::vector<Assignment> best = layout_.undo_to(0);
  size_t fit = 0;
  // A binary search that starts with one member, since usually none fits.
  for (size_t too_many = some.size() + 1; too_many - fit > 1;) {
    const size_t count = fit == 0 ? 1 : (fit + too_many) / 2;
    std::vector<Member> tried(besides.begin(), besides.end());
    std::ranges::copy(some.first(count), std::back_inserter(tried));
    if (place(tried, Effort::kQuick)) {
      fit = count;
      best = layout_.undo_to(0);
    } else {
      too_many = count;
    }
  }
  layout_.seat(best);
  return fit;
}

}  // namespace platoon
