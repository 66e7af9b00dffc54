// Waits that no amount of room would end: gates, missing members, queues and quotas.

#include <absl/strings/str_split.h>

#include <algorithm>

#include <fmt/core.h>

#include "explain/subject.h"
#include "explain/wording.h"
#include "model/quantity.h"
#include "model/text.h"

namespace platoon {
namespace {

std::optional<Change> open_gates(const Subject& subject, const Scene& scene) {
  std::set<std::string> gates;
  int64_t gated = 0;
  for (const Pod& pod : scene.snapshot.pods) {
    if (pod.gates.empty() || !is_pending(pod) || job_of(pod) != subject.name()) continue;
    gates.insert(pod.gates.begin(), pod.gates.end());
    ++gated;
  }
  if (gates.empty()) return std::nullopt;
  return subject.edit("RemoveGate",
                      fmt::format("remove the scheduling gate {} from {}",
                                  list_of({gates.begin(), gates.end()}), number_of(gated, "pod")),
                      [](Pod& pod) { pod.gates.clear(); });
}

std::optional<Change> add_members(const Subject& subject, const Scene& scene, const Wait& wait) {
  constexpr int64_t kMostAdded = 20'000;
  const int64_t present = std::ranges::count_if(scene.snapshot.pods, [&](const Pod& pod) {
    return pod.phase == PodPhase::kActive && !pod.terminating && job_of(pod) == subject.name();
  });
  const Pod model = *subject.pods(scene).back();
  if (const std::string& key = wait.pod.pod_group;
      !key.empty() && subject.group(scene) == nullptr) {
    PodGroup group{.uid = "new/" + key,
                   .ns = model.ns,
                   .name = key.substr(key.find('/') + 1),
                   .created = model.created,
                   .min_members = static_cast<int>(present)};
    for (const Dialect dialect :
         {Dialect::kVolcano, Dialect::kKai, Dialect::kNative, Dialect::kNativeWorkload}) {
      if (key.starts_with(key_prefix(dialect))) group.dialect = dialect;
    }
    return Change{"CreateGroup",
                  fmt::format("create the {} {} with a minimum of {}",
                              group.dialect == Dialect::kNativeWorkload ? "Workload" : "PodGroup",
                              group.name, present),
                  [key, group](Scene& changed) {
                    changed.snapshot.objects.push_back(ObjectChange::of(key, group));
                  }};
  }
  const int64_t missing = subject.minimum(scene) - present;
  if (missing <= 0 || missing > kMostAdded) return std::nullopt;
  return Change{
      "AddMembers", fmt::format("create {} like {}", number_of(missing, "more member"), model.name),
      [model, missing](Scene& changed) {
        for (int64_t i = 0; i < missing; ++i) {
          Pod& pod = changed.snapshot.pods.emplace_back(model);
          pod.name = fmt::format("{}+{}", model.name, i);
          pod.uid = "new/" + pod.key();
          pod.forget_made_claims();
          // Its rank follows its name.
          std::vector<Labels::Entry> labels = model.labels.entries();
          std::erase_if(labels,
                        [](const Labels::Entry& label) { return label.first.ends_with("-index"); });
          pod.labels = Labels(labels);
        }
      }};
}

Change edit_queue(std::string kind, std::string text, const std::string& name,
                  const std::function<void(QueueSpec&)>& edit) {
  return {std::move(kind), std::move(text), [name, edit](Scene& scene) {
            for (QueueSpec& spec : scene.policy.queues) {
              if (spec.name == name) edit(spec);
            }
            for (ObjectChange& change : scene.snapshot.objects) {
              if (!change.is<QueueSpec>() || change.as<QueueSpec>()->name != name) continue;
              QueueSpec spec = *change.as<QueueSpec>();
              edit(spec);
              change = ObjectChange::of(change.key, std::move(spec));
            }
          }};
}

// The engine's message says which queue of the tree refuses, and why.
std::optional<Change> change_queue(const Wait& wait) {
  const std::vector<std::string> parts = absl::StrSplit(wait.status.message, '"');
  if (parts.size() != 3 || parts[0] != "The queue ") return std::nullopt;
  const std::string& name = parts[1];
  const std::string& why = parts[2];
  if (why == " is closed")
    return edit_queue("OpenQueue", "open the queue " + name, name,
                      [](QueueSpec& spec) { spec.is_open = true; });
  if (why == " does not exist") {
    return Change{"CreateQueue", "create the queue " + name,
                  [name](Scene& scene) { scene.policy.queues.push_back({name}); }};
  }
  if (why.starts_with(" does not take")) {
    return edit_queue("OpenQueue",
                      fmt::format("add the namespace {} to the queue {}", wait.pod.ns, name), name,
                      [ns = wait.pod.ns](QueueSpec& spec) { spec.namespaces.push_back(ns); });
  }
  // " is limited to LIMIT RESOURCE: it uses USED, and the job needs NEED"
  const std::vector<std::string> words =
      absl::StrSplit(why, absl::ByAnyChar(" :,"), absl::SkipEmpty());
  if (words.size() < 13 || words[1] != "limited") return std::nullopt;
  const std::string& resource = words[4];
  const int64_t limit = to_amount(
      resource, parse_quantity(words[7]).value_or(0) + parse_quantity(words[12]).value_or(0));
  return edit_queue("RaiseLimit",
                    fmt::format("raise the limit of {} in the queue {} to {}", resource, name,
                                format_amount(resource, limit)),
                    name, [resource, limit](QueueSpec& spec) { spec.limit[resource] = limit; });
}

}  // namespace

std::optional<Change> unblock(const Subject& subject, const Scene& scene, const Wait& wait) {
  const WaitReason reason = wait.status.reason;
  if (reason == WaitReason::kUnschedulable || reason == WaitReason::kWaitingForTurn)
    return std::nullopt;
  if (std::optional<Change> change = open_gates(subject, scene)) return change;
  if (std::ranges::any_of(subject.pods(scene), &Pod::is_over_quota)) {
    return subject.edit(
        "RaiseQuota",
        "raise the ResourceQuota of the namespace " + wait.pod.ns + " to admit its pods",
        [](Pod& pod) {
          if (std::exchange(pod.is_over_quota, false)) pod.unsupported.clear();
        });
  }
  if (reason == WaitReason::kWaitingForMembers) return add_members(subject, scene, wait);
  return change_queue(wait);
}

}  // namespace platoon
