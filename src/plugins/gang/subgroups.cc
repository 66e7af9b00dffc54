#include "plugins/gang/subgroups.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "plugins/gang/ranks.h"

namespace platoon {
namespace {

using Pods = std::vector<const Pod*>;

// Subgroups name their parents, so a mistake can make a cycle.
constexpr int kMaxSubgroupDepth = 16;

// The members of `whole` that match, with ranks of their own.
template <class Predicate>
std::vector<RankedPod> select_members(const GangSpec& whole, Predicate matches) {
  Pods found;
  for (const RankedPod& member : whole.members) {
    if (matches(*member.pod)) found.push_back(member.pod);
  }
  return number_ranks(found);
}

void add_topology(const TopologyRequest& request, const Members& members, TopologySpec& topology) {
  if (!request.required.empty())
    topology.required.push_back(label_key_of(request.required, request.topology, members));
  if (!request.preferred.empty())
    topology.preferred.push_back(label_key_of(request.preferred, request.topology, members));
}

std::vector<GangSpec> kai_subgroups(const PodGroup& group, const Members& members,
                                    const GangSpec& whole, const std::string& parent, int depth) {
  const std::string_view label =
      group.dialect == Dialect::kGrove ? "grove.io/podclique" : "kai.scheduler/subgroup-name";
  std::vector<GangSpec> specs;
  for (const SubGroup& sub : group.subgroups) {
    if (sub.parent != parent || sub.name.empty() || depth > kMaxSubgroupDepth) continue;
    GangSpec spec{.name = "subgroup " + sub.name,
                  .min_pods = sub.min_members,
                  .min_children = sub.min_children,
                  .children = kai_subgroups(group, members, whole, sub.name, depth + 1)};
    add_topology(sub.topology, members, spec.topology);
    std::set<const Pod*> below;
    for (const GangSpec& child : spec.children) {
      for (const RankedPod& member : child.members) below.insert(member.pod);
    }
    spec.members = select_members(whole, [&](const Pod& pod) {
      return below.contains(&pod) || pod.labels.find(label) == sub.name;
    });
    specs.push_back(std::move(spec));
  }
  return specs;
}

// The label values that name the pod's subgroup; nothing if the policy does not select the pod.
std::optional<std::vector<std::string_view>> subgroup_key(const SubGroupPolicy& policy,
                                                          const Pod& pod) {
  std::vector<std::string_view> values;
  for (const std::string& key : policy.label_keys) {
    const auto value = pod.labels.find(key);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  const bool is_selected = policy.selector ? policy.selector->matches(pod.labels) : !values.empty();
  if (!is_selected) return std::nullopt;
  return values;
}

// A policy is one child of the gang, with its subgroups below it. A pod belongs to the first policy
// that selects it.
void add_volcano_policies(const PodGroup& group, const Members& members, GangSpec& whole) {
  std::set<const Pod*> taken;
  for (const SubGroupPolicy& policy : group.policies) {
    GangSpec spec{.name = "subgroups " + policy.name, .min_children = policy.min_subgroups};
    Pods selected;
    std::vector<Pods> pods_by_child;
    std::map<std::vector<std::string_view>, size_t> child_by_key;
    for (const RankedPod& member : whole.members) {
      const auto key = subgroup_key(policy, *member.pod);
      if (!key || taken.contains(member.pod)) continue;
      taken.insert(member.pod);
      const auto [child, is_new] = child_by_key.try_emplace(*key, spec.children.size());
      if (is_new) {
        spec.children.push_back(
            {.name = fmt::format("subgroup {} {}", policy.name, fmt::join(*key, " ")),
             .min_pods = policy.size});
        pods_by_child.emplace_back();
      }
      pods_by_child[child->second].push_back(member.pod);
      selected.push_back(member.pod);
    }
    for (size_t i = 0; i < spec.children.size(); ++i) {
      spec.children[i].members = number_ranks(pods_by_child[i]);
      add_topology(policy.topology, members, spec.children[i].topology);
    }
    spec.members = number_ranks(selected);
    whole.children.push_back(std::move(spec));
  }
}

std::optional<std::string_view> volcano_role(const Pod& pod) {
  const auto name = pod.annotations.find("volcano.sh/task-spec");
  return name ? name : pod.labels.find("volcano.sh/task-spec");
}

void add_volcano_roles(const PodGroup& group, GangSpec& whole) {
  // Volcano ignores minimums by role that add up to more than the gang's.
  int64_t sum = 0;
  for (const auto& role : group.minimums) sum += role.second;
  if (sum > group.min_members) return;
  for (const auto& role : group.minimums) {
    const auto has_role = [&](const Pod& pod) { return volcano_role(pod) == role.first; };
    whole.children.push_back({.members = select_members(whole, has_role),
                              .name = "role " + role.first,
                              .min_pods = role.second});
  }
}

}  // namespace

const SubGroup* stray_subgroup(const PodGroup& group) {
  std::map<std::string_view, std::string_view> parents;
  for (const SubGroup& sub : group.subgroups) parents[sub.name] = sub.parent;
  for (const SubGroup& sub : group.subgroups) {
    std::string_view above = sub.parent;
    for (int depth = 0; depth < kMaxSubgroupDepth && !above.empty() && parents.contains(above);
         ++depth)
      above = parents[above];
    if (!above.empty()) return &sub;
  }
  return nullptr;
}

std::string label_key_of(const std::string& level, std::string_view topology,
                         const Members& members) {
  const auto* aliases =
      topology.empty() ? nullptr : members.find<TopologyAliases>(std::string(topology));
  return aliases != nullptr && aliases->keys.contains(level) ? aliases->keys.at(level) : level;
}

void add_subgroups(const PodGroup& group, const Members& members, GangSpec& whole) {
  whole.min_children = group.min_subgroups;
  add_topology(group.topology, members, whole.topology);
  for (GangSpec& child : kai_subgroups(group, members, whole, "", 0))
    whole.children.push_back(std::move(child));
  if (group.dialect == Dialect::kVolcano) {
    add_volcano_policies(group, members, whole);
    add_volcano_roles(group, whole);
  }
}

}  // namespace platoon
