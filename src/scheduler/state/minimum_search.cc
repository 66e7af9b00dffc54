#include "scheduler/state/minimum_search.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

namespace platoon {
namespace {

// For looking beyond the first set for a cheaper one.
constexpr int64_t kStepsForLeast = 2'000;

int64_t gpus_asked_by(const Pod& pod) {
  const std::vector<int>& gpus = pod.demand.container_gpus;
  return std::accumulate(gpus.begin(), gpus.end(), claimed_gpus(pod.demand.requests).ceil());
}

int sum_over(std::span<const int> kinds, std::span<const int> counts) {
  int sum = 0;
  for (const int kind : kinds) sum += counts[kind];
  return sum;
}

}  // namespace

class MinimumSearch::Builder {
 public:
  Builder(MinimumSearch& search, const ShapeOf& shape_of)
      : search_(search), subgroups_(search.subgroups_), shape_of_(shape_of) {}

  void build(const Admission& admission) {
    const GangSpec& whole = admission.whole;
    members_.reserve(whole.members.size());
    add(whole, true);
    Subgroup& gang = subgroups_[0];
    gang.started = std::max(gang.started, admission.started - admission.collected);
    if (!whole.has_subgroups()) gang.min_pods = gang.started + admission.missing;
    for (const Pod* leader : whole.leaders) members_[leader].leads = true;
    add_kinds(whole);
    for (const Pod* leader : whole.leaders) add_leader(leader);

    search_.is_possible_ = search_.met_by(search_.all());
    for (int id = static_cast<int>(subgroups_.size()) - 1; id >= 0; --id) rank_children(id);
  }

 private:
  struct Member {
    int shape = kAbsent;
    int64_t gpus = 0;
    bool leads = false;
    std::vector<int> subgroups;
  };

  int add(const GangSpec& spec, bool has_minimum) {
    const auto id = static_cast<int>(subgroups_.size());
    subgroups_.push_back(
        {.spec = &spec, .has_minimum = has_minimum, .min_pods = spec.min_pods, .twin = id});
    for (const RankedPod& ranked : spec.members) {
      const auto [entry, is_new] = members_.try_emplace(ranked.pod);
      if (is_new) entry->second = {shape_of_(ranked.pod), gpus_asked_by(*ranked.pod)};
      entry->second.subgroups.push_back(id);
      subgroups_[id].started += entry->second.shape == kStarted ? 1 : 0;
    }
    const bool is_sliced = !spec.topology.slices.empty();
    slicings_above_ += is_sliced ? 1 : 0;
    for (const GangSpec& child : spec.children) {
      is_cut_.push_back(slicings_above_ > 0);
      const int added = add(child, has_minimum && !child.is_topology_only);
      if (subgroups_[added].has_minimum) subgroups_[id].children.push_back(added);
    }
    slicings_above_ -= is_sliced ? 1 : 0;
    Subgroup& own = subgroups_[id];
    own.end = static_cast<int>(subgroups_.size());
    own.min_children = spec.min_children.value_or(static_cast<int>(own.children.size()));
    return id;
  }

  void add_kinds(const GangSpec& whole) {
    std::vector<Kind>& kinds = search_.kinds_;
    std::map<std::tuple<int, int64_t, bool, std::vector<int>>, size_t> known;
    size_t last = 0;
    for (const RankedPod& ranked : whole.members) {
      const Member& member = members_.at(ranked.pod);
      if (member.shape < 0) continue;
      const auto key = std::tie(member.shape, member.gpus, member.leads, member.subgroups);
      if (kinds.empty() || key != std::tie(kinds[last].shape, kinds[last].gpus, kinds[last].leads,
                                           kinds[last].subgroups))
        last = known.try_emplace(key, kinds.size()).first->second;
      if (last == kinds.size())
        kinds.push_back({{}, member.shape, member.gpus, member.leads, member.subgroups});
      kinds[last].pods.push_back(ranked.pod);
    }
    std::ranges::stable_sort(kinds, {}, &Kind::shape);
    search_.kind_of_.reserve(whole.members.size());
    for (int kind = 0; kind < std::ssize(kinds); ++kind) {
      for (const Pod* pod : kinds[kind].pods) search_.kind_of_[pod] = kind;
      for (const int id : kinds[kind].subgroups) subgroups_[id].kinds.push_back(kind);
    }
  }

  // The leader of a subgroup comes with that subgroup, which may be one of several replicas.
  void add_leader(const Pod* pod) {
    const Member& leader = members_.at(pod);
    for (const int id : leader.subgroups) {
      Subgroup& own = subgroups_[id];
      own.has_leader = true;
      const bool is_in_child = std::ranges::any_of(leader.subgroups, [&](int other) {
        return other > id && other < own.end && subgroups_[other].has_minimum;
      });
      if (is_in_child || leader.shape == kStarted) continue;
      if (leader.shape == kAbsent) {
        if (own.absent_leader == nullptr) own.absent_leader = pod;
      } else if (const int kind = search_.kind_of_.at(pod);
                 std::ranges::count(own.leaders, kind) == 0) {
        own.leaders.push_back(kind);
      }
    }
  }

  // The children's own children are ranked already.
  void rank_children(int id) {
    Subgroup& own = subgroups_[id];
    std::map<std::vector<int64_t>, int> twins;
    int led = 0;
    for (const int child : own.children) {
      Subgroup& other = subgroups_[child];
      led += other.has_leader && search_.is_possible_[child] ? 1 : 0;
      if (own.children.size() > 1 && other.started == 0 && !is_cut_[child])
        other.twin = twins.try_emplace(likeness_of(child), child).first->second;
    }
    own.min_led_children = std::min(own.min_children, led);
    std::ranges::stable_sort(own.children, {}, [&](int child) {
      const Subgroup& other = subgroups_[child];
      return std::tuple(!search_.is_possible_[child], !other.has_leader, other.gpus, other.pods,
                        other.twin);
    });
    for (int i = 0; i < std::min<int64_t>(own.min_children, std::ssize(own.children)); ++i) {
      own.pods += subgroups_[own.children[i]].pods;
      own.gpus += subgroups_[own.children[i]].gpus;
    }
    for (const int kind : own.kinds) {
      const Pods& pods = search_.kinds_[kind].pods;
      const int64_t more =
          std::clamp<int64_t>(own.min_pods - own.started - own.pods, 0, std::ssize(pods));
      own.pods += more;
      own.gpus += more * search_.kinds_[kind].gpus;
    }
  }

  // Equal for subgroups that could be swapped in any layout.
  std::vector<int64_t> likeness_of(int id) {
    std::vector<int64_t> likeness;
    const int end = subgroups_[id].end;
    for (int at = id; at < end; ++at) {
      const GangSpec& spec = *subgroups_[at].spec;
      likeness.insert(likeness.end(), {subgroups_[at].end - id, spec.has_own_model ? at : 0,
                                       subgroups_[at].has_minimum ? 1 : 0, spec.min_pods,
                                       subgroups_[at].min_children, std::ssize(spec.members)});
      for (const std::string& key : spec.topology.required) likeness.push_back(number_of(key));
      for (const SliceRule& rule : spec.topology.slices) {
        likeness.insert(likeness.end(), {kAbsent, number_of(rule.key), rule.required ? 1 : 0});
        for (const RankedPod& ranked : spec.members)
          likeness.push_back(ranked.rank / rule.size - spec.members[0].rank / rule.size);
      }
      likeness.push_back(kStarted);
    }
    for (const RankedPod& ranked : subgroups_[id].spec->members) {
      const Member& member = members_.at(ranked.pod);
      likeness.insert(likeness.end(), {member.shape, member.leads ? 1 : 0, member.gpus,
                                       std::ssize(member.subgroups)});
      for (const int at : member.subgroups) likeness.push_back(at >= id && at < end ? id - at : at);
    }
    return likeness;
  }

  int64_t number_of(std::string_view key) {
    return keys_.try_emplace(key, std::ssize(keys_)).first->second;
  }

  MinimumSearch& search_;
  std::vector<Subgroup>& subgroups_;
  const ShapeOf& shape_of_;
  absl::flat_hash_map<const Pod*, Member> members_;
  std::map<std::string_view, int64_t> keys_;
  int slicings_above_ = 0;
  std::vector<bool> is_cut_ = {false};  // By subgroup: by the slices of one above it.
};

// A subgroup is either due, and must get its minimum, or gives no pod. Each step looks at what the
// due ones lack, does what leaves no choice, and then tries each amount of the first option.
class MinimumSearch::Backtracker {
 public:
  struct Choice {
    Counts taken;
    Counts most;
    std::vector<bool> is_due;  // By subgroup.
    size_t pods_that_fit = 0;
  };

  Backtracker(const MinimumSearch& search, const Fits& fits, int64_t& steps)
      : search_(search), subgroups_(search.subgroups_), fits_(fits), steps_(steps) {}

  bool complete(Choice choice) {
    const std::optional<Need> need = next_need(choice);
    if (need && need->options.empty()) return false;
    if (!need) drop_surplus(choice.taken);
    Pods pods;
    for (size_t kind = 0; kind < choice.taken.size(); ++kind) {
      const Pods& all = search_.kinds_[kind].pods;
      pods.insert(pods.end(), all.begin(), all.begin() + choice.taken[kind]);
    }
    if (!need || pods.size() > choice.pods_that_fit) {
      steps_ -= std::ssize(pods);
      if (!fits_(pods, !need)) return false;
      if (!need) return true;
      choice.pods_that_fit = pods.size();
    }
    const Option& option = need->options.front();
    const int most = option.amount_for(need->count);
    for (int amount = most; amount >= 0 && steps_ > 0; --amount) {
      Choice next = choice;
      take(option, amount, next);
      if (amount < most) give_up_rest(option, amount, next);
      if (complete(std::move(next))) return true;
    }
    return false;
  }

 private:
  // Pods of one kind, or else subgroups that are twins.
  struct Option {
    int kind = 0;
    std::vector<int> twins;
    int left = 0;
    int gain = 1;  // The most that one of them counts for.

    int amount_for(int count) const { return std::min(left, (count + gain - 1) / gain); }
  };

  struct Need {
    int count = 0;
    std::vector<Option> options;

    bool leaves_a_choice() const {
      int64_t all = 0;
      for (const Option& option : options) all += int64_t{option.left} * option.gain;
      return options.size() > 1 && all > count;
    }
  };

  // Nothing if the set is whole, and a need without options if it cannot become so.
  std::optional<Need> next_need(Choice& choice) {
    can_be_met_ = search_.met_by(choice.most);
    std::optional<Need> open;
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      open.reset();
      steps_ -= 1 + std::ssize(subgroups_) / 16;
      is_met_ = search_.met_by(choice.taken);
      for (int id = 0; id < std::ssize(subgroups_); ++id) {
        if (!choice.is_due[id] || is_met_[id]) continue;
        if (!can_be_met_[id]) return Need();
        std::optional<Need> need = need_of(id, choice);
        if (!need) continue;
        if (need->options.empty()) return need;
        if (need->leaves_a_choice()) {
          if (!open) open = std::move(need);
          continue;
        }
        for (const Option& option : need->options)
          take(option, option.amount_for(need->count), choice);
        has_changed = true;
      }
    }
    return open;
  }

  // Nothing while it depends on what the subgroups below it take.
  std::optional<Need> need_of(int id, const Choice& choice) const {
    const Subgroup& own = subgroups_[id];
    for (const bool is_led : {true, false}) {
      Need need{is_led ? own.min_led_children : own.min_children};
      for (const int child : own.children) {
        if (is_led && !subgroups_[child].has_leader) continue;
        if (is_met_[child] || choice.is_due[child]) {
          --need.count;
        } else if (can_be_met_[child]) {
          add_option(child, 1, need.options);
        }
      }
      if (need.count > 0) return need;
    }
    int leaders = 0;
    for (const int kind : own.leaders)
      leaders += static_cast<int>(search_.kinds_[kind].pods.size());
    if (std::optional<Need> need = need_for_pods(own.leaders, leaders, choice)) return need;
    for (int below = id + 1; below < own.end; ++below) {
      if (choice.is_due[below] && !is_met_[below]) return std::nullopt;
    }
    return need_for_pods(own.kinds, own.min_pods - own.started, choice);
  }

  std::optional<Need> need_for_pods(std::span<const int> kinds, int wanted,
                                    const Choice& choice) const {
    Need need{wanted - sum_over(kinds, choice.taken)};
    if (need.count <= 0) return std::nullopt;
    std::vector<int> gates;
    for (const int kind : kinds) {
      const int left = choice.most[kind] - choice.taken[kind];
      if (left == 0) continue;
      const std::vector<int>& around = search_.kinds_[kind].subgroups;
      const auto gate = std::ranges::find_if(around, [&](int id) {
        return search_.is_possible_[id] && !is_met_[id] && !choice.is_due[id];
      });
      if (gate == around.end()) {
        need.options.push_back({.kind = kind, .left = left});
      } else if (can_be_met_[*gate]) {
        gates.push_back(*gate);
      }
    }
    std::ranges::sort(gates, {}, [&](int id) { return std::pair(subgroups_[id].twin, id); });
    gates.erase(std::unique(gates.begin(), gates.end()), gates.end());
    for (const int gate : gates)
      add_option(gate, sum_over(subgroups_[gate].kinds, choice.most), need.options);
    return need;
  }

  // A whole subgroup may have brought more pods than were still lacking.
  void drop_surplus(Counts& taken) const {
    std::vector<int> surplus(subgroups_.size(), std::numeric_limits<int>::max());
    for (size_t id = 0; id < subgroups_.size(); ++id) {
      const Subgroup& own = subgroups_[id];
      if (own.has_minimum && is_met_[id])
        surplus[id] = own.started + sum_over(own.kinds, taken) - own.min_pods;
    }
    for (size_t kind = taken.size(); kind-- > 0;) {
      const Kind& own = search_.kinds_[kind];
      int dropped = own.leads ? 0 : taken[kind];
      for (const int id : own.subgroups) dropped = std::min(dropped, surplus[id]);
      for (const int id : own.subgroups) surplus[id] -= dropped;
      taken[kind] -= dropped;
    }
  }

  // Twins are added one after the other.
  void add_option(int id, int gain, std::vector<Option>& options) const {
    if (options.empty() || options.back().twins.empty() ||
        subgroups_[options.back().twins[0]].twin != subgroups_[id].twin)
      options.push_back({.gain = gain});
    options.back().twins.push_back(id);
    ++options.back().left;
  }

  static void take(const Option& option, int amount, Choice& choice) {
    if (option.twins.empty()) choice.taken[option.kind] += amount;
    for (int i = 0; i < amount && !option.twins.empty(); ++i) choice.is_due[option.twins[i]] = true;
  }

  void give_up_rest(const Option& option, int amount, Choice& choice) const {
    if (option.twins.empty()) choice.most[option.kind] = choice.taken[option.kind];
    for (size_t i = amount; i < option.twins.size(); ++i) {
      for (const int kind : subgroups_[option.twins[i]].kinds) choice.most[kind] = 0;
    }
  }

  const MinimumSearch& search_;
  const std::vector<Subgroup>& subgroups_;
  const Fits& fits_;
  int64_t& steps_;
  // Both by subgroup, as of the last call of next_need().
  std::vector<bool> is_met_;
  std::vector<bool> can_be_met_;
};

MinimumSearch::MinimumSearch(const Admission& admission, const ShapeOf& shape_of) {
  Builder(*this, shape_of).build(admission);
}

std::vector<bool> MinimumSearch::met_by(const Counts& counts) const {
  std::vector<bool> is_met(subgroups_.size(), true);
  for (size_t id = subgroups_.size(); id-- > 0;) {
    const Subgroup& own = subgroups_[id];
    if (!own.has_minimum) continue;
    int children = 0;
    int led = 0;
    for (const int child : own.children) {
      children += is_met[child] ? 1 : 0;
      led += is_met[child] && subgroups_[child].has_leader ? 1 : 0;
    }
    const auto is_there = [&](int kind) { return counts[kind] == std::ssize(kinds_[kind].pods); };
    is_met[id] = children >= own.min_children && led >= own.min_led_children &&
                 own.absent_leader == nullptr && std::ranges::all_of(own.leaders, is_there) &&
                 own.started + sum_over(own.kinds, counts) >= own.min_pods;
  }
  return is_met;
}

MinimumSearch::Counts MinimumSearch::count(std::span<const Pod* const> pods) const {
  Counts counts(kinds_.size());
  for (const Pod* pod : pods) ++counts[kind_of_.at(pod)];
  return counts;
}

MinimumSearch::Counts MinimumSearch::all() const {
  Counts counts;
  for (const Kind& kind : kinds_) counts.push_back(static_cast<int>(kind.pods.size()));
  return counts;
}

std::optional<cause::SubgroupShort> MinimumSearch::shortfall() const {
  return is_possible_[0] ? std::nullopt : std::optional(shortfall_of(0));
}

cause::SubgroupShort MinimumSearch::shortfall_of(int id) const {
  const Subgroup& own = subgroups_[id];
  std::vector<int> lacking = own.children;
  std::erase_if(lacking, [&](int child) { return is_possible_[child]; });
  const auto present = static_cast<int>(own.children.size() - lacking.size());
  if (present < own.min_children) {
    return lacking.empty() ? cause::SubgroupShort{own.spec->name, present, own.min_children, true}
                           : shortfall_of(std::ranges::min(lacking));
  }
  if (own.absent_leader != nullptr) return {"leader " + own.absent_leader->name, 0, 1};
  return {own.spec->name, own.started + sum_over(own.kinds, all()), own.min_pods};
}

MinimumSearch::Pods MinimumSearch::stranded() const {
  Pods pods;
  for (const Kind& kind : kinds_) {
    if (std::ranges::any_of(kind.subgroups, [&](int id) { return !is_possible_[id]; }))
      pods.insert(pods.end(), kind.pods.begin(), kind.pods.end());
  }
  return pods;
}

bool MinimumSearch::allows(std::span<const Pod* const> pods) const {
  const Counts counts = count(pods);
  const std::vector<bool> is_met = met_by(counts);
  for (size_t id = 1; id < subgroups_.size(); ++id) {
    if (is_possible_[id] && !is_met[id] && sum_over(subgroups_[id].kinds, counts) > 0) return false;
  }
  return is_met[0];
}

void MinimumSearch::for_each_subgroup(
    std::span<const Pod* const> pods,
    const std::function<void(const GangSpec&, bool is_met)>& visit) const {
  const std::vector<bool> is_met = met_by(count(pods));
  for (int id = 1; id < std::ssize(subgroups_);) {
    const Subgroup& own = subgroups_[id];
    if (own.has_minimum && is_possible_[id]) visit(*own.spec, is_met[id]);
    id = is_met[id] ? id + 1 : own.end;
  }
}

MinimumSearch::Pods MinimumSearch::least(Measure measure) const {
  Pods best;
  constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();
  int64_t best_cost = kUnbounded;
  int64_t steps = kUnbounded;
  const auto may_be_better = [&](const Pods& pods, bool is_whole_set) {
    int64_t cost = 0;
    for (const Pod* pod : pods) cost += measure == Measure::kGpus ? gpus_asked_by(*pod) : 1;
    if (!is_whole_set || cost >= best_cost) return cost < best_cost;
    best = pods;
    best_cost = cost;
    steps = std::min(steps, kStepsForLeast);
    return false;
  };
  find(may_be_better, {}, steps);
  return best;
}

bool MinimumSearch::find(const Fits& fits, std::span<const int64_t> room, int64_t& steps,
                         const Pod* joining) const {
  Backtracker::Choice choice{Counts(kinds_.size()), all(), std::vector<bool>(subgroups_.size())};
  for (size_t kind = 0; kind < kinds_.size() && !room.empty(); ++kind) {
    choice.most[kind] =
        static_cast<int>(std::min<int64_t>(choice.most[kind], room[kinds_[kind].shape]));
  }
  choice.is_due[0] = true;
  if (joining != nullptr) {
    const std::vector<bool> is_met = met_by(choice.taken);
    const std::vector<int>& around = kinds_[kind_of_.at(joining)].subgroups;
    const auto widest = std::ranges::find_if(around, [&](int id) { return !is_met[id]; });
    if (widest == around.end()) return false;
    choice.is_due[*widest] = true;
  }
  return steps > 0 && Backtracker(*this, fits, steps).complete(std::move(choice));
}

}  // namespace platoon
