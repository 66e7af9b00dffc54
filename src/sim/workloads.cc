#include "sim/workloads.h"

#include <algorithm>

#include <fmt/core.h>

#include "codec/convert.h"
#include "model/integer.h"

namespace platoon {
namespace {

constexpr const char* kIndex = "batch.kubernetes.io/job-completion-index";
constexpr const char* kTemplateHash = "pod-template-hash";

void add_entry(Repeated<api::TextEntry>& entries, const std::string& key,
               const std::string& value) {
  api::TextEntry& entry = *entries.Add();
  entry.set_key(key);
  entry.set_value(value);
}

bool is_active(const Pod* pod) { return pod->phase == PodPhase::kActive && !pod->terminating; }

bool is_over(const api::Workload& job) {
  return std::ranges::any_of(job.status().conditions(), [](const api::Condition& condition) {
    return condition.status() == "True" && condition.type() != "Suspended";
  });
}

api::Pod pod_of(const std::string& kind, const api::Workload& workload, const std::string& uid) {
  const api::ObjectMeta& own = workload.metadata();
  api::Pod pod;
  *pod.mutable_spec() = workload.spec().pod().spec();
  api::ObjectMeta& metadata = *pod.mutable_metadata();
  *metadata.mutable_labels() = workload.spec().pod().metadata().labels();
  *metadata.mutable_annotations() = workload.spec().pod().metadata().annotations();
  metadata.set_ns(own.ns());
  *metadata.mutable_creation_timestamp() = own.creation_timestamp();
  api::OwnerReference& owner = *metadata.add_owner_references();
  owner.set_controller(true);
  owner.set_uid(uid);
  if (kind == "Job") {
    owner.set_kind(kind);
    owner.set_name(own.name());
    for (const std::string prefix : {"", "batch.kubernetes.io/"}) {
      add_entry(*metadata.mutable_labels(), prefix + "job-name", own.name());
      add_entry(*metadata.mutable_labels(), prefix + "controller-uid", uid);
    }
  } else {
    owner.set_kind("ReplicaSet");
    owner.set_name(own.name() + "-new");
    add_entry(*metadata.mutable_labels(), kTemplateHash, "new");
  }
  return pod;
}

}  // namespace

WorkloadExpander::WorkloadExpander(std::span<const Pod> pods) {
  for (const Pod& pod : pods) {
    names_.insert(pod.key());
    if (!pod.controller) continue;
    std::string_view kind = pod.controller->kind;
    std::string_view name = pod.controller->name;
    if (kind == "ReplicaSet") {
      kind = "Deployment";
      name = name.substr(0, name.rfind('-'));
    }
    owned_[fmt::format("{}/{}/{}", kind, pod.ns, name)].push_back(&pod);
  }
}

std::span<const Pod* const> WorkloadExpander::pods_of(const std::string& kind,
                                                      const api::Workload& workload) const {
  const api::ObjectMeta& own = workload.metadata();
  const auto found = owned_.find(fmt::format("{}/{}/{}", kind, own.ns(), own.name()));
  return found == owned_.end() ? std::span<const Pod* const>() : found->second;
}

int WorkloadExpander::missing_pods(const std::string& kind, const api::Workload& workload) const {
  const api::Workload::Spec& spec = workload.spec();
  const std::span<const Pod* const> pods = pods_of(kind, workload);
  int64_t wanted = spec.has_replicas() ? spec.replicas() : 1;
  if (kind == "Job") {
    if (spec.suspend() || is_over(workload)) return 0;
    const int64_t succeeded = std::max<int64_t>(
        workload.status().succeeded(), std::ranges::count(pods, PodPhase::kSucceeded, &Pod::phase));
    wanted = spec.has_parallelism() ? spec.parallelism() : 1;
    if (spec.has_completions()) {
      wanted = std::min(wanted, spec.completions() - succeeded);
    } else if (succeeded > 0) {
      return 0;
    }
  }
  if (workload.metadata().has_deletion_timestamp()) return 0;
  return static_cast<int>(std::max<int64_t>(wanted - std::ranges::count_if(pods, is_active), 0));
}

void WorkloadExpander::make_pods(const std::string& kind, const api::Workload& workload,
                                 const std::function<void(api::Pod)>& add) const {
  const api::ObjectMeta& own = workload.metadata();
  // New pods join the gang of those that exist, which goes by their controller's uid.
  const std::span<const Pod* const> existing = pods_of(kind, workload);
  const api::Pod model =
      pod_of(kind, workload, existing.empty() ? own.uid() : existing[0]->controller->uid);
  const bool is_indexed = workload.spec().completion_mode() == "Indexed";
  std::set<int64_t> taken;
  for (const Pod* pod : existing) {
    if (!is_active(pod) && pod->phase != PodPhase::kSucceeded) continue;
    taken.insert(parse_integer(pod->annotations.find(kIndex).value_or("")).value_or(-1));
  }
  for (int index = 0, left = missing_pods(kind, workload); left > 0; ++index) {
    if (taken.contains(index)) continue;
    std::string name = fmt::format("{}-{}", own.name(), index);
    while (names_.contains(own.ns() + '/' + name)) name += "-new";
    api::Pod pod = model;
    api::ObjectMeta& metadata = *pod.mutable_metadata();
    metadata.set_name(name);
    if (is_indexed) {
      add_entry(*metadata.mutable_labels(), kIndex, std::to_string(index));
      add_entry(*metadata.mutable_annotations(), kIndex, std::to_string(index));
    }
    add(std::move(pod));
    --left;
  }
}

}  // namespace platoon
