// Waits that no amount of room would end: gates, missing members, queues and quotas.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "explain/subject.h"
#include "explain/wording.h"
#include "model/text.h"

namespace platoon {
namespace {

std::optional<Change> open_gates(const Subject& subject, const Scene& scene) {
  std::set<std::string> gates;
  int64_t gated = 0;
  for (const Pod& pod : scene.snapshot.pods) {
    if (pod.gates.empty() || !is_pending(pod) || subject.job_of(pod) != subject.name()) continue;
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
    return pod.phase == PodPhase::kActive && !pod.terminating &&
           subject.job_of(pod) == subject.name();
  });
  const Pod model = *subject.pods(scene).back();
  if (const std::string& key = wait.pod.pod_group;
      !key.empty() && subject.group(scene) == nullptr) {
    PodGroup group{.uid = "new/" + key,
                   .ns = model.ns,
                   .name = key.substr(key.find('/') + 1),
                   .created = model.created,
                   .min_members = static_cast<int>(present)};
    for (const Dialect dialect : {Dialect::kVolcano, Dialect::kKai, Dialect::kNative,
                                  Dialect::kNativeWorkload, Dialect::kComposite}) {
      if (key.starts_with(key_prefix(dialect))) group.dialect = dialect;
    }
    return Change{"CreateGroup",
                  fmt::format("create the {} {} with a minimum of {}", group_kind_of(key),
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

Change open_queue(const Subject& subject, const cause::QueueRefusal& refusal) {
  const std::string& name = refusal.queue;
  switch (refusal.kind) {
    case cause::QueueRefusal::Kind::kClosed:
      return edit_queue("OpenQueue", "open the queue " + name, name,
                        [](QueueSpec& spec) { spec.is_open = true; });
    case cause::QueueRefusal::Kind::kUnknown:
      return {"CreateQueue", "create the queue " + name,
              [name](Scene& scene) { scene.policy.queues.push_back({name}); }};
    case cause::QueueRefusal::Kind::kNotOfNamespace:
      return subject.edit("ChangeQueue", "submit the job to the queue " + refusal.own_queue,
                          [own = refusal.own_queue](Pod& pod) { pod.queue = own; });
    case cause::QueueRefusal::Kind::kWrongNamespace:
      break;
  }
  return edit_queue("OpenQueue",
                    fmt::format("add the namespace {} to the queue {}", refusal.ns, name), name,
                    [ns = refusal.ns](QueueSpec& spec) { spec.namespaces.push_back(ns); });
}

Change raise_limit(const cause::QueueLimit& reached) {
  const std::string& resource = reached.resource;
  const auto limit = static_cast<int64_t>(std::ceil(reached.used + reached.needed));
  const auto quota = reached.user.empty() ? &QueueSpec::limit : &QueueSpec::user_limit;
  const std::string field = reached.user.empty() ? "limit" : "userLimit";
  Change change =
      edit_queue("RaiseLimit",
                 fmt::format("raise the {} of {} in the queue {} to {}", field, resource,
                             reached.queue, format_amount(resource, limit)),
                 reached.queue, [=](QueueSpec& spec) { (spec.*quota)[resource] = limit; });
  change.setting = reached.queue + '/' + field + '/' + resource;
  return change;
}

}  // namespace

std::optional<Change> unblock(const Subject& subject, const Scene& scene, const Wait& wait) {
  const WaitReason reason = wait.status.reason;
  if (reason == WaitReason::kUnschedulable || reason == WaitReason::kWaitingForTurn ||
      reason == WaitReason::kWaitingForNodes)
    return std::nullopt;
  if (std::optional<Change> change = open_gates(subject, scene)) return change;
  if (std::ranges::any_of(subject.pods(scene), &Pod::is_over_quota)) {
    return subject.edit(
        "RaiseQuota",
        "raise the ResourceQuota of the namespace " + wait.pod.ns + " to admit its pods",
        [](Pod& pod) {
          if (pod.is_over_quota) pod.unsupported.clear();
          pod.is_over_quota = false;
        });
  }
  if (reason == WaitReason::kWaitingForMembers) return add_members(subject, scene, wait);
  if (const auto* refusal = wait.diagnosis->find<cause::QueueRefusal>())
    return open_queue(subject, *refusal);
  if (const auto* reached = wait.diagnosis->find<cause::QueueLimit>()) return raise_limit(*reached);
  return std::nullopt;
}

}  // namespace platoon
