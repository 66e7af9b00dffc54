// Candidates only: each is tried before it is suggested.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "explain/subject.h"
#include "explain/wording.h"
#include "model/marks.h"

namespace platoon {
namespace {

// Each candidate costs a run of the engine.
constexpr size_t kMostTaintSets = 6;

template <class Predicate>
Labels without_keys(const Labels& labels, Predicate is_dropped) {
  std::vector<Labels::Entry> entries = labels.entries();
  std::erase_if(entries, [&](const Labels::Entry& entry) { return is_dropped(entry.first); });
  return Labels(entries);
}

void relax_taints(const Subject& subject, const Scene& scene, std::vector<Change>& changes) {
  const std::vector<const Pod*> pods = subject.pods(scene);
  std::map<std::vector<Taint>, int64_t> nodes_by_taints;
  std::vector<std::string> cordoned;
  for (const Node& node : scene.snapshot.nodes) {
    if (node.unschedulable) cordoned.push_back(node.name);
    std::vector<Taint> taints = node.taints;
    // Tolerating a node that is down or cordoned is no advice.
    if (std::ranges::any_of(taints, [](const Taint& taint) {
          return taint.key.starts_with("node.kubernetes.io/");
        }))
      continue;
    std::erase_if(taints, [&](const Taint& taint) {
      return std::ranges::all_of(pods, [&](const Pod* pod) {
        return first_untolerated(pod->demand.tolerations, {&taint, 1}) == nullptr;
      });
    });
    if (!taints.empty()) ++nodes_by_taints[taints];
  }
  std::vector<std::pair<std::vector<Taint>, int64_t>> sets(nodes_by_taints.begin(),
                                                           nodes_by_taints.end());
  std::ranges::stable_sort(sets, std::greater(), [](const auto& set) { return set.second; });
  sets.resize(std::min(sets.size(), kMostTaintSets));
  for (const auto& set : sets) {
    std::vector<std::string> names;
    for (const Taint& taint : set.first)
      names.push_back(fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=",
                                  taint.value, taint.effect));
    changes.push_back(subject.edit(
        "Tolerate",
        fmt::format("tolerate the taint {}: {}", list_of(names), number_of(set.second, "node")),
        [taints = set.first](Pod& pod) {
          for (const Taint& taint : taints)
            pod.demand.tolerations.push_back({taint.key, "Equal", taint.value, taint.effect});
        }));
  }
  if (cordoned.empty()) return;
  changes.push_back({"Uncordon", "uncordon " + list_of(cordoned), [](Scene& changed) {
                       for (Node& node : changed.snapshot.nodes) {
                         node.unschedulable = false;
                         node.taints.erase_if([](const Taint& taint) {
                           return taint.key == "node.kubernetes.io/unschedulable";
                         });
                       }
                     }});
}

void repair_nodes(const Subject& subject, const Scene& scene, std::vector<Change>& changes) {
  const std::optional<HealthPolicy> policy = subject.options(scene).health;
  const auto is_fault = [signals =
                             policy.value_or(HealthPolicy()).signals](const NodeCondition& one) {
    return std::ranges::any_of(signals, [&](const HealthSignal& signal) {
      return signal.source == HealthSignal::Source::kCondition && signal.name == one.type &&
             signal.action >= HealthAction::kExclude &&
             std::ranges::count(signal.values, one.status) > 0;
    });
  };
  std::vector<std::string> sick;
  for (const Node& node : scene.snapshot.nodes) {
    if (std::ranges::any_of(node.conditions, is_fault)) sick.push_back(node.name);
  }
  if (sick.empty()) return;
  changes.push_back({"RepairNodes", "repair " + list_of(sick), [is_fault](Scene& changed) {
                       for (Node& node : changed.snapshot.nodes) node.conditions.erase_if(is_fault);
                     }});
}

void relax_rules(const Subject& subject, const Scene& scene, std::vector<Change>& changes) {
  const std::vector<const Pod*> pods = subject.pods(scene);
  std::set<Labels::Entry> selectors;
  for (const Pod* pod : pods) {
    for (const Labels::Entry& entry : pod->demand.node_selector.entries()) selectors.insert(entry);
  }
  std::set<std::string_view> keys;
  for (const Labels::Entry& entry : selectors) {
    if (!keys.insert(entry.first).second) continue;
    changes.push_back(subject.edit(
        "DropSelector", fmt::format("drop the node selector {}={}", entry.first, entry.second),
        [key = std::string(entry.first)](Pod& pod) {
          pod.demand.node_selector = without_keys(pod.demand.node_selector,
                                                  [&](std::string_view own) { return own == key; });
        }));
  }
  const auto offer = [&](const char* kind, const char* rule,
                         const std::function<void(Pod&)>& drop) {
    const auto has_it = [&](const Pod* pod) {
      Pod copy = *pod;
      drop(copy);
      return copy != *pod;
    };
    if (std::ranges::any_of(pods, has_it))
      changes.push_back(subject.edit(kind, std::string("drop the ") + rule, drop));
  };
  offer("DropAffinity", "required node affinity",
        [](Pod& pod) { pod.demand.required_node_affinity.reset(); });
  offer("DropAffinity", "required pod affinity", [](Pod& pod) { pod.affinity.clear(); });
  offer("DropAffinity", "required pod anti-affinity", [](Pod& pod) { pod.anti_affinity.clear(); });
  offer("DropSpread", "DoNotSchedule topology spread constraints", [](Pod& pod) {
    pod.spread.erase_if([](const SpreadConstraint& rule) { return rule.is_hard; });
  });
  offer("DropHostPorts", "host ports", [](Pod& pod) { pod.demand.host_ports.clear(); });
  offer("DropLink", "annotation platoon.sched/required-link",
        [](Pod& pod) { pod.demand.required_link = RequiredLink::kAny; });
}

Change relax_topology(const Subject& subject) {
  const auto edit_pod = [](Pod& pod) {
    const auto has = [](std::string_view key, std::string_view part) {
      return key.find(part) != std::string_view::npos;
    };
    // The size of a slice is an error without its level.
    pod.annotations = without_keys(pod.annotations, [&](std::string_view key) {
      return (has(key, "topology") && has(key, "required")) || has(key, "slice-") ||
             has(key, "/segment-") || key.ends_with("highest-tier");
    });
  };
  return subject.edit("DropTopology", "drop the required topology", edit_pod, [](PodGroup& group) {
    group.topology.required.clear();
    for (SubGroup& part : group.subgroups) part.topology.required.clear();
    for (SubGroupPolicy& part : group.policies) part.topology.required.clear();
  });
}

// For a pod that is larger than every node.
void relax_requests(const Subject& subject, const Scene& scene, std::vector<Change>& changes) {
  std::map<std::string, int64_t> most;
  for (const Pod* pod : subject.pods(scene)) {
    for (const Resource& request : pod->demand.requests)
      most[request.name] = std::max(most[request.name], request.amount);
  }
  for (const auto& request : most) {
    const std::string& name = request.first;
    int64_t largest = 0;
    for (const Node& node : scene.snapshot.nodes)
      largest = std::max(largest, amount_of(node.allocatable, name));
    if (largest == 0 || largest >= request.second) continue;
    changes.push_back(subject.edit(
        "LowerRequest",
        fmt::format("ask for at most {} {} in a pod", format_amount(name, largest), name),
        [name, largest](Pod& pod) {
          if (amount_of(pod.demand.requests, name) <= largest) return;
          set_amount(pod.demand.requests, name, largest);
          if (name == kNvidiaGpu || name == kAmdGpu)
            pod.demand.container_gpus = {static_cast<int>(largest)};
        }));
  }
}

Change lower_minimum(const Subject& subject, int minimum) {
  const auto edit_pod = [minimum](Pod& pod) {
    for (Labels* labels : {&pod.labels, &pod.annotations}) {
      const Labels before = *labels;
      for (const auto& [key, value] : before.entries()) {
        if (key == marks::kMinMembers || key.ends_with("/min-available") ||
            key.ends_with("/pod-group-total-count"))
          *labels = labels->with(key, std::to_string(minimum));
      }
    }
  };
  return subject.edit("LowerMinimum", "lower the gang's minimum to " + number_of(minimum, "member"),
                      edit_pod, [minimum](PodGroup& group) { group.min_members = minimum; });
}

}  // namespace

std::vector<Change> relaxations(const Subject& subject, const Scene& scene, const Wait& wait) {
  std::vector<Change> changes;
  relax_taints(subject, scene, changes);
  repair_nodes(subject, scene, changes);
  relax_rules(subject, scene, changes);
  if (wait.diagnosis->find<cause::TopologyRule>() != nullptr)
    changes.push_back(relax_topology(subject));
  relax_requests(subject, scene, changes);
  const auto* share = wait.diagnosis->find<cause::PodsFit>();
  if (share != nullptr && share->fit > 0) changes.push_back(lower_minimum(subject, share->fit));
  return changes;
}

}  // namespace platoon
