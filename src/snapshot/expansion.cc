#include "snapshot/expansion.h"

#include <algorithm>

#include <fmt/core.h>

#include "codec/convert_groups.h"
#include "codec/kinds.h"
#include "model/workload.h"
#include "plugins/gang/dialects.h"

namespace platoon {
namespace {

constexpr int64_t kMostExpandedPods = 500'000;
constexpr std::string_view kCoschedulingMark = "scheduling.x-k8s.io/pod-group";
constexpr std::string_view kVolcanoMark = "scheduling.k8s.io/group-name";

void set_entry(Repeated<api::TextEntry>& entries, std::string_view key, std::string_view value) {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const api::TextEntry& entry) { return entry.key() == key; });
  api::TextEntry& entry = found == entries.end() ? *entries.Add() : *found;
  entry.set_key(std::string(key));
  entry.set_value(std::string(value));
}

std::string controller_slot(std::string_view kind, std::string_view ns, std::string_view name) {
  return fmt::format("{}/{}/{}", kind, ns, name);
}

}  // namespace

Expansion::Expansion(SnapshotFiles& files, std::span<const Pod> pods, Sink sink)
    : files_(files), sink_(std::move(sink)) {
  for (const Pod& pod : pods) {
    const bool stays =
        pod.phase == PodPhase::kSucceeded || (pod.phase == PodPhase::kActive && !pod.terminating);
    stays_[pod.key()] = stays;
    if (!pod.controller) continue;
    std::string_view kind = pod.controller->kind;
    std::string_view name = pod.controller->name;
    if (kind == "ReplicaSet") {
      kind = "Deployment";
      name = name.substr(0, name.rfind('-'));
    }
    const std::string slot = controller_slot(kind, pod.ns, name);
    uids_.emplace(slot, pod.controller->uid);
    if (stays) owned_[slot].push_back(&pod);
  }
}

Result<void> Expansion::run() {
  for (const ReadWorkload& workload : files_.workloads.values) {
    current_ = &workload;
    if (metadata_of(*workload.object).has_deletion_timestamp()) continue;
    if (const Result<void> made = workload.maker->expand(*workload.object, *this); !made)
      return fail(workload.place + ": " + made.error().message);
  }
  return {};
}

Siblings Expansion::owned_by(std::string_view kind, const std::string& ns,
                             std::string_view name) const {
  const auto found = owned_.find(controller_slot(kind, ns, name));
  return found == owned_.end() ? Siblings() : found->second;
}

bool Expansion::has_workload(std::string_view kind, std::string_view group,
                             const std::string& key) const {
  return files_.workloads.find(workload_slot(kind, group, key)) != nullptr;
}

bool Expansion::fails_on_eviction(const api::ObjectMeta& job) const {
  const ObjectChange* change =
      files_.objects.find(fmt::format("{}/Job:{}/{}", Workload::kKind, job.ns(), job.name()));
  return change != nullptr && change->as<Workload>()->fails_on_eviction;
}

api::Pod Expansion::pod_of(const api::Pod& pattern, std::string_view kind,
                           const api::ObjectMeta& owner) const {
  api::Pod pod;
  *pod.mutable_spec() = pattern.spec();
  api::ObjectMeta& metadata = *pod.mutable_metadata();
  *metadata.mutable_labels() = pattern.metadata().labels();
  *metadata.mutable_annotations() = pattern.metadata().annotations();
  metadata.set_ns(owner.ns());
  *metadata.mutable_creation_timestamp() = owner.creation_timestamp();
  api::OwnerReference& reference = *metadata.add_owner_references();
  reference.set_controller(true);
  reference.set_kind(std::string(kind));
  reference.set_name(owner.name());
  // New pods join the gang of those that exist, which goes by their controller's uid.
  const auto known = uids_.find(controller_slot(kind, owner.ns(), owner.name()));
  reference.set_uid(known == uids_.end() ? owner.uid() : known->second);
  // KAI's pod grouper reads these from the top owner.
  if (pod.spec().scheduler_name() == "kai-scheduler")
    inherit_marks(pod, metadata_of(*current_->object), "kai.scheduler/");
  return pod;
}

void Expansion::make_gang(std::span<api::Pod* const> patterns, Siblings siblings,
                          api::PodGroup group, Dialect dialect) {
  if (std::ranges::any_of(patterns, [](const api::Pod* pod) { return has_gang_marks(*pod); }))
    return;
  if (!siblings.empty()) {
    const auto volcano = siblings[0]->annotations.find(kVolcanoMark);
    const auto name = volcano ? volcano : siblings[0]->labels.find(kCoschedulingMark);
    if (!name) return;
    dialect = volcano ? Dialect::kVolcano : Dialect::kCoscheduling;
    group.mutable_metadata()->set_name(std::string(*name));
  }
  const std::string& name = group.metadata().name();
  for (api::Pod* pod : patterns) {
    dialect == Dialect::kVolcano ? set_annotation(*pod, kVolcanoMark, name)
                                 : set_label(*pod, kCoschedulingMark, name);
  }
  PodGroup made = to_pod_group(group, dialect);
  const std::string key = made.key();
  made.uid = "new/" + key;
  const std::string slot = fmt::format("{}/{}", PodGroup::kKind, key);
  if (files_.objects.find(slot) == nullptr)
    files_.objects.put(slot, ObjectChange::of(key, std::move(made)));
}

Result<void> Expansion::count(int64_t pods) {
  count_ += std::clamp<int64_t>(pods, 0, kMostExpandedPods + 1);
  if (count_ <= kMostExpandedPods) return {};
  return fail(fmt::format("with it, the files stand for more than the limit of {} new pods",
                          kMostExpandedPods));
}

bool Expansion::exists(const std::string& ns, const std::string& name) const {
  const auto found = stays_.find(ns + '/' + name);
  return found != stays_.end() && found->second;
}

void Expansion::add(api::Pod pod, std::string name) {
  while (stays_.contains(pod.metadata().ns() + '/' + name)) name += "-new";
  pod.mutable_metadata()->set_name(std::move(name));
  sink_.pod(std::move(pod));
}

void Expansion::warn(std::string_view text) const {
  sink_.warning(fmt::format("{}: {}", current_->place, text));
}

void set_label(api::Pod& pod, std::string_view key, std::string_view value) {
  set_entry(*pod.mutable_metadata()->mutable_labels(), key, value);
}

void set_annotation(api::Pod& pod, std::string_view key, std::string_view value) {
  set_entry(*pod.mutable_metadata()->mutable_annotations(), key, value);
}

void inherit_marks(api::Pod& pod, const api::ObjectMeta& owner, std::string_view prefix) {
  api::ObjectMeta& own = *pod.mutable_metadata();
  for (const auto& [from, to] : {std::pair(&owner.labels(), own.mutable_labels()),
                                 {&owner.annotations(), own.mutable_annotations()}}) {
    const Labels present = to_model(*to);
    for (const api::TextEntry& entry : *from) {
      if (entry.key().starts_with(prefix) && !present.contains(entry.key())) *to->Add() = entry;
    }
  }
}

bool has_gang_marks(const api::Pod& pattern) {
  Pod pod = to_model(pattern).value;
  pod.controller.reset();
  const std::optional<Membership> membership = membership_of(pod);
  const Pod* const alone = &pod;
  // A topology mark alone names no group and no minimum.
  return membership &&
         (!membership->id.starts_with("pod/") || stated_minimum({&alone, 1}).value_or(1) > 0);
}

api::PodGroup group_for(const api::ObjectMeta& owner, int64_t minimum) {
  api::PodGroup group;
  *group.mutable_metadata() = owner;
  group.mutable_spec()->set_min_member(static_cast<int32_t>(std::min(minimum, kMostExpandedPods)));
  return group;
}

bool has_ended(const Repeated<api::Condition>& conditions) {
  static const std::set<std::string> ends = {"Complete", "Completed",          "Succeeded",
                                             "Failed",   "SuccessCriteriaMet", "FailureTarget"};
  return std::ranges::any_of(conditions, [](const api::Condition& condition) {
    return condition.status() == "True" && ends.contains(condition.type());
  });
}

}  // namespace platoon
