#include "scheduler/placement/cohorts.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/marks.h"

namespace platoon {
namespace {

// In placements for one set of members. After the first few, any layout is good enough.
constexpr int kTriesToCompare = 8;
constexpr int kMostClassTries = 256;

std::vector<Member> members_in(const Cohort& cohort, std::span<const Member> some) {
  std::vector<Member> own;
  std::ranges::copy_if(some, std::back_inserter(own),
                       [&](const Member& member) { return cohort.has[member.order]; });
  return own;
}

}  // namespace

bool mixes_models(const Pod& pod) { return pod.annotations.find(marks::kMixedModels) == "true"; }

Cohorts::Cohorts(const Group& group, Index& index, const Index::View& view, Layout& layout)
    : group_(group), index_(index), view_(view), layout_(layout) {
  if (group.ready.size() + group.placed.size() < 2) return;
  const Cluster& cluster = layout.cluster();
  const auto has_gpus = [&](const Pod& pod) { return cluster.quota_gpus(pod.demand.requests) > 0; };
  if (const std::string& key = group.admission.whole.clique_key; !key.empty())
    add({key}, [&](const TrackedPod& pod) { return pod.needs_clique || has_gpus(pod); });
  if (!cluster.has_several_gpu_models()) return;

  // A role is the members that ask for the same, unless the tree sets some apart.
  absl::flat_hash_map<const Pod*, const GangSpec*> apart;
  for (const GangSpec& child : group.admission.whole.children) {
    if (!child.has_own_model) continue;
    for (const RankedPod& member : child.members) apart[member.pod] = &child;
  }
  const auto part_of = [&](const Pod& pod) {
    return apart.contains(&pod) ? apart.at(&pod) : nullptr;
  };
  absl::flat_hash_set<const Pod*> seen;
  for (const TrackedPod* first : group.ready) {
    if (seen.contains(first) || !has_gpus(*first)) continue;
    bool is_mixed = false;
    const size_t before = all_.size();
    add({}, [&](const TrackedPod& pod) {
      if ((pod.evaluator != first->evaluator && pod.demand != first->demand) ||
          part_of(pod) != part_of(*first))
        return false;
      seen.insert(&pod);
      is_mixed = is_mixed || mixes_models(pod);
      return true;
    });
    if (is_mixed) all_.resize(before);
  }
}

// Leaves out one that has started on several classes.
void Cohorts::add(Cohort cohort, const std::function<bool(const TrackedPod&)>& is_member) {
  for (const TrackedPod* pod : group_.ready) cohort.has.push_back(is_member(*pod));
  for (const TrackedPod* pod : group_.placed) {
    if (!is_member(*pod) || !layout_.cluster().exists(pod->node)) continue;
    const std::string_view value = value_on(cohort, pod->node);
    if ((cohort.value && cohort.value != value) || (value.empty() && !cohort.is_by_model())) return;
    cohort.value = value;
    ++cohort.placed;
  }
  const int64_t ready = std::count(cohort.has.begin(), cohort.has.end(), true);
  if (ready > 0 && ready + cohort.placed > 1) all_.push_back(std::move(cohort));
}

std::string_view Cohorts::value_on(const Cohort& cohort, NodeId node) const {
  return NodeClass::value_of(layout_.cluster(), node, cohort.key);
}

const Cohort* Cohorts::in_the_way() const {
  const auto found = std::ranges::find_if(
      all_, [](const Cohort& cohort) { return cohort.has_refused && !cohort.is_split; });
  return found == all_.end() ? nullptr : &*found;
}

bool Cohorts::binds(std::string_view key) const {
  return std::ranges::any_of(
      all_, [&](const Cohort& cohort) { return cohort.key == key && !cohort.is_split; });
}

// The index of the first that the seats split, or else the number of cohorts.
size_t Cohorts::broken_by(std::span<const Assignment> seats) const {
  const auto is_broken = [&](const Cohort& cohort) {
    const auto is_own = [&](const Assignment& seat) { return cohort.has[seat.member.order]; };
    const auto first = std::ranges::find_if(seats, is_own);
    if (cohort.is_split || first == seats.end()) return false;
    const std::string_view shared =
        cohort.value ? std::string_view(*cohort.value) : value_on(cohort, first->node);
    return (shared.empty() && !cohort.is_by_model()) ||
           std::ranges::any_of(seats, [&](const Assignment& seat) {
             return is_own(seat) && value_on(cohort, seat.node) != shared;
           });
  };
  return std::ranges::find_if(all_, is_broken) - all_.begin();
}

bool Cohorts::place(std::span<const Member> some, const Place& place) {
  tries_ = 0;
  return place_by_class(some, place);
}

// The best layout mostly keeps each cohort together as it is, so classes are tried only for one
// that it splits.
bool Cohorts::place_by_class(std::span<const Member> some, const Place& place) {
  if (++tries_ > kMostClassTries) {
    hit_search_limit_ = true;
    return false;
  }
  if (!place(some)) return false;
  const size_t broken = broken_by(layout_.seats());
  if (broken == all_.size()) return true;
  Cohort& cohort = all_[broken];
  std::map<std::string_view, int> use;
  for (const Assignment& seat : layout_.undo_to(0))
    use[value_on(cohort, seat.node)] += cohort.has[seat.member.order] ? 1 : 0;
  std::vector<std::string> values = classes_with_room(cohort, some, 0);
  std::erase_if(values,
                [&](const std::string& one) { return cohort.value && cohort.value != one; });
  // That layout has weighed the scores and preferences, so the class that it uses most goes first.
  std::ranges::stable_sort(values, std::greater(), [&](const std::string& one) {
    return use.contains(one) ? use.at(one) : 0;
  });

  std::vector<Assignment> best;
  std::vector<int> best_spans;
  for (const std::string& value : values) {
    if (tries_ > (best.empty() ? kMostClassTries : kTriesToCompare)) break;
    if (!place_by_class(confined(some, cohort, value), place)) continue;
    const std::vector<int> spans = layout_.footprint().spans();
    std::vector<Assignment> seats = layout_.undo_to(0);
    if (!best.empty() && spans >= best_spans) continue;
    best = std::move(seats);
    best_spans = spans;
  }
  absl::flat_hash_map<const Pod*, const Member*> as_given;
  for (const Member& member : some) as_given[member.pod] = &member;
  for (const Assignment& seat : best) layout_.seat(*as_given.at(seat.member.pod), seat.node);
  cohort.has_refused = cohort.has_refused || best.empty();
  return !best.empty();
}

// Those with room for each role of the cohort taken alone, and for `besides` more members; the
// tightest first.
std::vector<std::string> Cohorts::classes_with_room(const Cohort& cohort,
                                                    std::span<const Member> some,
                                                    int besides) const {
  const std::vector<Role> roles = roles_of(members_in(cohort, some));
  std::map<std::string_view, std::vector<int64_t>> rooms;
  for (size_t i = 0; i < roles.size(); ++i) {
    for (const NodeId node : roles[i].bound->nodes_with_room(kWholeCluster)) {
      std::vector<int64_t>& room =
          rooms.try_emplace(value_on(cohort, node), roles.size()).first->second;
      room[i] += roles[i].bound->room(layout_.tree().domain_of(node));
    }
  }
  std::vector<std::string> values;
  for (const auto& [value, room] : rooms) {
    bool is_enough = !value.empty() || cohort.is_by_model();
    for (size_t i = 0; i < roles.size(); ++i)
      is_enough = is_enough && room[i] >= roles[i].size() + (i == 0 ? besides : 0);
    if (is_enough) values.emplace_back(value);
  }
  std::ranges::stable_sort(values, {}, [&](const std::string& one) { return rooms.at(one)[0]; });
  return values;
}

std::vector<Member> Cohorts::confined(std::span<const Member> some, const Cohort& cohort,
                                      const std::string& value) const {
  std::vector<Member> members(some.begin(), some.end());
  absl::flat_hash_map<const Ranking*, Ranking*> rankings;
  for (Member& member : members) {
    if (!cohort.has[member.order]) continue;
    Ranking*& ranking = rankings[member.ranking];
    if (ranking == nullptr) {
      ranking = &index_.ranking(tracked(*member.pod).evaluator, view_, member.ranking->rules(),
                                {cohort.key, value});
    }
    if (member.bound == member.ranking) member.bound = ranking;
    member.ranking = ranking;
  }
  return members;
}

bool Cohorts::split_hopeless(std::span<const Member> members,
                             const std::function<bool()>& place_next) {
  if (std::exchange(is_judged_, true)) return false;
  std::erase_if(all_, [&](const Cohort& cohort) { return !could_be_split(cohort, members); });
  // Extra members stay with the others, or wait.
  const auto is_in_doubt = [&](const Cohort& cohort) {
    return !cohort.value || group_.admission.missing > 0;
  };
  if (std::ranges::none_of(all_, is_in_doubt)) return false;

  const std::vector<Cohort> before = all_;
  const Transaction::Scope scope(layout_.transaction());
  for (Hold* hold : layout_.transaction().state().holds.all()) layout_.transaction().lift(*hold);
  const bool is_held = group_.admission.missing > 0 && fits_part_of_cluster(place_next);
  for (Cohort& cohort : all_) cohort.is_split = !is_held && is_in_doubt(cohort);
  for (const bool by_model : {true, false}) {
    bool is_cleared = false;
    for (Cohort& cohort : all_) {
      if (cohort.is_by_model() != by_model || !cohort.is_split) continue;
      if (!is_cleared) remove_others(by_model, layout_.tree().size());
      is_cleared = true;
      cohort.is_split = false;
      cohort.is_split = !could_be_held(cohort, members, place_next);
    }
  }
  for (size_t i = 0; i < all_.size(); ++i) all_[i].has_refused = before[i].has_refused;
  return std::ranges::any_of(all_, &Cohort::is_split);
}

void Cohorts::split_all() {
  is_judged_ = true;
  all_.clear();
}

// False for a role whose own rules leave it one model.
bool Cohorts::could_be_split(const Cohort& cohort, std::span<const Member> members) const {
  if (!cohort.is_by_model()) return true;
  const Cluster& cluster = layout_.cluster();
  std::set<std::string_view> models;
  if (cohort.value) models.insert(*cohort.value);
  for (const Role& role : roles_of(members_in(cohort, members))) {
    for (NodeId id = 0; id < cluster.id_limit() && models.size() < 2; ++id) {
      if (role.ranking->admits(id) &&
          has_resources_without(role.ranking->evaluator(), cluster.state(id),
                                [](const TrackedPod&) { return true; }))
        models.insert(value_on(cohort, id));
    }
  }
  return models.size() > 1;
}

// Most gangs are small for their cluster, and fit unsplit long before all its nodes are cleared.
bool Cohorts::fits_part_of_cluster(const std::function<bool()>& place_next) {
  for (size_t end = 4 * group_.ready.size(); end < layout_.tree().size() / 2; end *= 4) {
    remove_others(true, static_cast<DomainId>(end));
    const bool fits = place_next();
    layout_.undo_to(0);
    if (fits) return true;
  }
  return false;
}

// From the nodes that come before `end` in the tree.
void Cohorts::remove_others(bool only_foreseeable, DomainId end) {
  const ClusterState& state = layout_.transaction().state();
  std::vector<const TrackedPod*> leaving;
  for (DomainId domain = 0; domain < end; ++domain) {
    const NodeId id = layout_.tree()[domain].node;
    if (id == kNoNode) continue;
    for (const Pod* listed : state.cluster.state(id).pods()) {
      const TrackedPod& pod = tracked(*listed);
      if (pod.node == id && !pod.is_placeholder && pod.group != &group_ && !pod.belongs_to_node() &&
          (!only_foreseeable || state.run_times.expected_end(pod, {}, state.now)))
        leaving.push_back(&pod);
    }
  }
  for (const TrackedPod* pod : leaving) layout_.transaction().remove(*pod);
}

bool Cohorts::could_be_held(const Cohort& cohort, std::span<const Member> members,
                            const std::function<bool()>& place_next) {
  const int missing = group_.admission.missing;
  const bool fits = place_next();
  const auto is_own = [&](const Assignment& seat) { return cohort.has[seat.member.order]; };
  const std::vector<Assignment> seats = layout_.undo_to(0);
  if (fits && (missing > 0 || std::ranges::any_of(seats, is_own))) return true;
  if (!cohort.value) return false;
  // The gang is then rolled back, and starts again on the other class.
  std::vector<Member> lost = members_in(cohort, members);
  lost.resize(std::min<size_t>(lost.size(), missing));
  const std::vector<std::string> others = classes_with_room(cohort, lost, cohort.placed);
  return std::ranges::any_of(others, [&](const std::string& one) { return one != cohort.value; });
}

}  // namespace platoon
