#include "plugins/gang/subgroups.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "plugins/gang/ranks.h"

namespace platoon {
namespace {

using Pods = std::vector<const Pod*>;

constexpr int kMostDepth = 16;

// Some of a gang's pods. It is met once enough of its own pods, and enough of its children, are.
struct Part {
  std::string name;
  Pods pods;  // By rank, with those of its children.
  int min_members = 0;
  std::vector<Part> children;
  std::optional<int> min_children;
  TopologyRequest topology;
};

template <class Predicate>
Pods those_of(std::span<const Pod* const> pods, Predicate predicate) {
  Pods found;
  std::ranges::copy_if(pods, std::back_inserter(found), predicate);
  return found;
}

void add_kai_children(Part& parent, const std::string& parent_name, const PodGroup& group,
                      std::span<const Pod* const> pods, int depth) {
  for (const SubGroup& sub : group.subgroups) {
    if (sub.parent != parent_name || sub.name.empty() || depth > kMostDepth) continue;
    Part part{"subgroup " + sub.name, {}, sub.min_members, {}, sub.min_children, sub.topology};
    add_kai_children(part, sub.name, group, pods, depth + 1);
    std::set<const Pod*> below;
    for (const Part& child : part.children) below.insert(child.pods.begin(), child.pods.end());
    part.pods = those_of(pods, [&](const Pod* pod) {
      return below.contains(pod) || pod->labels.find("kai.scheduler/subgroup-name") == sub.name;
    });
    parent.children.push_back(std::move(part));
  }
}

// A pod belongs to the first policy that selects it.
void add_volcano_children(Part& whole, const PodGroup& group) {
  std::set<const Pod*> taken;
  for (const SubGroupPolicy& policy : group.policies) {
    Part all{"subgroups " + policy.name, {}, 0, {}, policy.min_subgroups};
    std::map<std::vector<std::string_view>, size_t> places;
    for (const Pod* pod : whole.pods) {
      std::vector<std::string_view> values;
      for (const std::string& key : policy.label_keys) {
        if (const auto value = pod->labels.find(key)) values.push_back(*value);
      }
      const bool is_selected =
          policy.selector ? policy.selector->matches(pod->labels) : !values.empty();
      if (!is_selected || values.size() < policy.label_keys.size() || !taken.insert(pod).second)
        continue;
      const size_t place = places.try_emplace(values, all.children.size()).first->second;
      if (place == all.children.size())
        all.children.push_back({fmt::format("subgroup {} {}", policy.name, fmt::join(values, " ")),
                                {},
                                policy.size,
                                {},
                                {},
                                policy.topology});
      all.children[place].pods.push_back(pod);
      all.pods.push_back(pod);
    }
    whole.children.push_back(std::move(all));
  }
  // Volcano ignores minimums by role that add up to more than the whole.
  const int64_t sum = std::accumulate(group.minimums.begin(), group.minimums.end(), int64_t{0},
                                      [](int64_t s, const auto& role) { return s + role.second; });
  for (auto role = group.minimums.begin(); sum <= group.min_members && role != group.minimums.end();
       ++role) {
    whole.children.push_back(
        {"role " + role->first,
         those_of(whole.pods,
                  [&](const Pod* pod) {
                    const auto name = pod->annotations.find("volcano.sh/task-spec");
                    return (name ? name : pod->labels.find("volcano.sh/task-spec")) == role->first;
                  }),
         role->second});
  }
}

// Chooses the ready pods that a part needs besides those that have started.
class Chooser {
 public:
  explicit Chooser(const Members& members)
      : ready_(members.ready.begin(), members.ready.end()),
        blocked_(members.blocked.begin(), members.blocked.end()) {}

  bool is_ready(const Pod* pod) const { return ready_.contains(pod); }
  bool has_started(const Pod* pod) const { return !is_ready(pod) && !blocked_.contains(pod); }

  // Adds to `chosen`. The error says what is short.
  Result<void> choose(const Part& part, std::set<const Pod*>& chosen) const {
    std::vector<std::set<const Pod*>> options;
    std::optional<Error> shortfall;
    for (const Part& child : part.children) {
      std::set<const Pod*> own;
      if (const Result<void> met = choose(child, own); met) {
        options.push_back(std::move(own));
      } else if (!shortfall) {
        shortfall = met.error();
      }
    }
    const int wanted =
        std::max(part.min_children.value_or(static_cast<int>(part.children.size())), 0);
    if (std::ssize(options) < wanted)
      return fail(shortfall.value_or(
          Error{fmt::format("{} of {} {} exist", options.size(), wanted, part.name)}));
    std::ranges::stable_sort(options, {}, &std::set<const Pod*>::size);
    for (const auto& option : std::span(options).first(wanted))
      chosen.insert(option.begin(), option.end());

    int64_t have = std::ranges::count_if(
        part.pods, [&](const Pod* pod) { return has_started(pod) || chosen.contains(pod); });
    for (const Pod* pod : part.pods) {
      if (have < part.min_members && is_ready(pod) && chosen.insert(pod).second) ++have;
    }
    if (have < part.min_members)
      return fail(
          fmt::format("{} of {} members of the {} are ready", have, part.min_members, part.name));
    return {};
  }

  // A subgroup that the minimum leaves out still starts whole or not at all.
  void sort_extras(const Part& part, const std::set<const Pod*>& essential,
                   Admission& admission) const {
    for (const Part& child : part.children) {
      std::set<const Pod*> own;
      if (!choose(child, own)) {
        std::ranges::copy_if(
            child.pods, std::inserter(admission.withheld, admission.withheld.end()),
            [&](const Pod* pod) { return is_ready(pod) && !essential.contains(pod); });
      } else if (!own.empty() && !essential.contains(*own.begin())) {
        admission.together.push_back(
            those_of(child.pods, [&](const Pod* pod) { return is_ready(pod); }));
      } else {
        sort_extras(child, essential, admission);
        const Pods started = those_of(child.pods, [&](const Pod* pod) { return has_started(pod); });
        const auto needed = std::min<size_t>(started.size(), std::max(child.min_members, 0));
        admission.indispensable.insert(started.begin(),
                                       started.begin() + static_cast<ptrdiff_t>(needed));
      }
    }
  }

 private:
  std::set<const Pod*> ready_;
  std::set<const Pod*> blocked_;
};

void add_topology(const Part& part, const Members& members, Formation& formation) {
  const TopologyRequest& request = part.topology;
  const auto* aliases =
      request.topology.empty() ? nullptr : members.find<TopologyAliases>(request.topology);
  for (const auto& [key, keys] : {std::pair(&request.required, &formation.required),
                                  {&request.preferred, &formation.preferred}}) {
    if (!key->empty())
      keys->push_back(aliases != nullptr && aliases->keys.contains(*key) ? aliases->keys.at(*key)
                                                                         : *key);
  }
  for (const Part& child : part.children) {
    Formation inner{number_ranks(child.pods)};
    add_topology(child, members, inner);
    if (!inner.required.empty() || !inner.preferred.empty() || !inner.parts.empty())
      formation.parts.push_back(std::move(inner));
  }
}

}  // namespace

Result<void> apply_subgroups(const PodGroup& group, const Members& members,
                             std::span<const Pod* const> pods, Admission& admission) {
  Part whole{"gang", {pods.begin(), pods.end()}, admission.minimum,
             {},     group.min_subgroups,        group.topology};
  add_kai_children(whole, "", group, pods, 0);
  if (group.dialect == Dialect::kVolcano) add_volcano_children(whole, group);

  const size_t own_parts = admission.whole.parts.size();
  add_topology(whole, members, admission.whole);
  if (admission.whole.parts.size() > own_parts &&
      (own_parts > 0 || !admission.whole.slices.empty())) {
    return fail(
        "The topology of the PodGroup's subgroups cannot be combined with slices or pod sets");
  }
  if (whole.children.empty()) return {};

  const Chooser chooser(members);
  std::set<const Pod*> essential;
  if (const Result<void> met = chooser.choose(whole, essential); !met) {
    admission.minimum = std::max(admission.minimum, admission.started + 1);
    admission.missing = admission.minimum - admission.started;
    admission.wait = {WaitReason::kWaitingForMembers, met.error().message};
    return {};
  }
  admission.essential = those_of(pods, [&](const Pod* pod) { return essential.contains(pod); });
  admission.missing = static_cast<int>(essential.size());
  if (!essential.empty()) admission.minimum = admission.started + admission.missing;
  chooser.sort_extras(whole, essential, admission);
  if (!admission.withheld.empty() && admission.withheld.size() == members.ready.size()) {
    admission.wait = {WaitReason::kWaitingForMembers,
                      "The gang is running, and the pod's subgroup is not complete"};
  }
  return {};
}

}  // namespace platoon
