#include "plugins/gang/linked_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "plugins/gang/dialects.h"
#include "plugins/gang/ranks.h"

namespace platoon {
namespace {

using LinkedPods = std::vector<const Pod*>;

constexpr std::string_view kLinks = "gang.scheduling.koordinator.sh/groups";
constexpr std::string_view kLinkedPrefix = "linked/";
// Kubernetes' own limit, which counts the PodGroup too.
constexpr size_t kMostLevels = 4;

// The names of the gangs that the annotation lists.
Result<std::set<std::string>> linked_names(const Pod& pod) {
  const std::string_view text = pod.annotations.find(kLinks).value_or("");
  std::set<std::string> names;
  if (text.empty()) return names;
  const auto list = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!list.is_array() || !std::ranges::all_of(list, &nlohmann::json::is_string))
    return fail(fmt::format("The annotation {} is not a JSON list of names", kLinks));
  for (const nlohmann::json& item : list) {
    const auto& key = item.get_ref<const std::string&>();
    if (!key.starts_with(pod.ns + '/')) {
      return fail(
          fmt::format("The annotation {} names {}, and platoon links only gangs of one "
                      "namespace, written as {}/NAME",
                      kLinks, key, pod.ns));
    }
    names.insert(key.substr(pod.ns.size() + 1));
  }
  if (const std::optional<Membership> own = named_group(pod)) names.insert(own->name);
  return names;
}

// From a group up to the root, and at most one level too deep. A parent that is missing is named.
std::vector<const PodGroup*> ancestry(const PodGroup& group, const ObjectLookup& objects,
                                      std::string& missing) {
  std::vector<const PodGroup*> line = {&group};
  while (line.back()->lineage.parent && line.size() <= kMostLevels) {
    const std::string& name = line.back()->lineage.parent->name;
    const auto* parent =
        objects.find<PodGroup>(group_of_object(Dialect::kComposite, group.ns, name).pod_group);
    if (parent == nullptr) {
      missing = name;
      break;
    }
    line.push_back(parent);
  }
  return line;
}

// A parent with the policy `basic` and nothing else leaves its children apart.
bool binds_children(const PodGroup* group) {
  return group->min_subgroups || group->goes_whole || !group->topology.required.empty();
}

const PodGroup* own_object(const Pod& pod, const Members& members) {
  const std::optional<Membership> own = named_group(pod);
  return own && !own->pod_group.empty() ? members.find<PodGroup>(own->pod_group) : nullptr;
}

void add_koordinator_gangs(const Members& members, GangSpec& whole,
                           std::set<const PodGroup*>& objects) {
  std::map<std::string, LinkedPods> gangs;
  for (const std::string& name :
       linked_names(*whole.members.front().pod).value_or(std::set<std::string>()))
    gangs[name];
  for (const RankedPod& member : whole.members)
    gangs[named_group(*member.pod).value_or(Membership()).name].push_back(member.pod);
  for (const auto& [name, pods] : gangs) {
    const PodGroup* object = pods.empty() ? nullptr : own_object(*pods.front(), members);
    if (object != nullptr) objects.insert(object);
    // Without its PodGroup, a gang's minimum is not known, and it counts as absent.
    const bool lacks_object = !pods.empty() && object == nullptr &&
                              !named_group(*pods.front()).value_or(Membership()).pod_group.empty();
    const int minimum =
        std::max(stated_minimum(pods).value_or(1), object != nullptr ? object->min_members : 1);
    whole.children.push_back(
        {.members = number_ranks(pods),
         .name = pods.empty() ? "gang " + name + " that lists the same groups" : "gang " + name,
         .min_pods = lacks_object ? static_cast<int>(pods.size()) + 1 : minimum});
  }
}

// The pods below each group, and the groups below each parent by name.
struct CompositeTree {
  std::map<const PodGroup*, LinkedPods> pods;
  std::map<const PodGroup*, std::map<std::string, const PodGroup*>> children;

  void add_below(const PodGroup* parent, GangSpec& spec) {
    spec.min_children = parent->min_subgroups.value_or(1);
    for (const auto& [key, group] : children[parent]) {
      GangSpec child{.members = number_ranks(pods[group]),
                     .name = fmt::format("{} {}", group_kind_of(key), group->name),
                     .min_pods = group->min_members};
      if (!group->topology.required.empty()) child.topology.required = {group->topology.required};
      if (group->dialect == Dialect::kComposite) add_below(group, child);
      spec.children.push_back(std::move(child));
    }
  }
};

void add_composite_children(const Members& members, const PodGroup& root, GangSpec& whole,
                            std::set<const PodGroup*>& objects, std::optional<Diagnosis>& wait) {
  CompositeTree tree;
  for (const RankedPod& member : whole.members) {
    const PodGroup* own = own_object(*member.pod, members);
    if (own == nullptr) continue;
    std::string missing;
    const std::vector<const PodGroup*> line = ancestry(*own, members.objects, missing);
    if (line.size() > kMostLevels) {
      wait = {WaitReason::kUnsupported,
              fmt::format("The parents of the PodGroup {} form a cycle, or over {} levels",
                          own->name, kMostLevels)};
      return;
    }
    for (size_t i = 0; i + 1 < line.size() && line[i] != &root; ++i) {
      objects.insert(line[i]);
      tree.pods[line[i]].push_back(member.pod);
      tree.children[line[i + 1]][line[i]->key()] = line[i];
    }
  }
  tree.add_below(&root, whole);
}

}  // namespace

std::optional<Membership> linked_gang(const Pod& pod, const PodGroup* object,
                                      const ObjectLookup& objects) {
  if (object != nullptr && object->lineage.parent) {
    std::string missing;
    const std::vector<const PodGroup*> line = ancestry(*object, objects, missing);
    if (!missing.empty()) return group_of_object(Dialect::kComposite, pod.ns, missing);
    const auto root = line.size() > kMostLevels
                          ? line.rbegin()
                          : std::find_if(line.rbegin(), line.rend() - 1, binds_children);
    if (*root == object) return std::nullopt;
    return group_of_object(Dialect::kComposite, pod.ns, (*root)->name);
  }
  const Result<std::set<std::string>> names = linked_names(pod);
  if (!names || names->size() < 2) return std::nullopt;
  return Membership{fmt::format("{}{}", kLinkedPrefix, fmt::join(*names, "/")), *names->begin()};
}

std::vector<const PodGroup*> add_linked_groups(const Members& members, GangSpec& whole,
                                               std::optional<Diagnosis>& wait) {
  if (whole.members.empty()) return {};
  if (const auto names = linked_names(*whole.members.front().pod); !names)
    wait = {WaitReason::kUnsupported, names.error().message};
  std::set<const PodGroup*> objects;
  const std::string& key = members.membership->pod_group;
  if (members.membership->id.starts_with(kLinkedPrefix)) {
    add_koordinator_gangs(members, whole, objects);
  } else if (key.starts_with(key_prefix(Dialect::kComposite))) {
    if (const auto* root = members.find<PodGroup>(key))
      add_composite_children(members, *root, whole, objects, wait);
  }
  std::vector<const PodGroup*> sorted(objects.begin(), objects.end());
  std::ranges::sort(sorted, {}, &PodGroup::key);
  return sorted;
}

}  // namespace platoon
