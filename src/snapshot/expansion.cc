#include "snapshot/expansion.h"

#include <algorithm>

#include <fmt/core.h>

#include "codec/convert_groups.h"
#include "codec/input_limits.h"
#include "codec/kinds.h"
#include "model/marks.h"
#include "snapshot/manifest_edits.h"

namespace platoon {
namespace {

constexpr int64_t kMostExpanded = limits::kPods;
constexpr std::string_view kCoschedulingMark = "scheduling.x-k8s.io/pod-group";
constexpr std::string_view kVolcanoMark = "scheduling.k8s.io/group-name";

std::string controller_slot(std::string_view kind, std::string_view ns, std::string_view name) {
  return fmt::format("{}/{}/{}", kind, ns, name);
}

std::optional<std::pair<Dialect, std::string>> group_among(Siblings siblings) {
  if (siblings.empty()) return std::nullopt;
  const Pod& pod = *siblings[0];
  for (const auto& [dialect, name] :
       {std::pair(Dialect::kNative, pod.annotations.find(marks::kNativeGroup)),
        {Dialect::kVolcano, pod.annotations.find(kVolcanoMark)},
        {Dialect::kCoscheduling, pod.labels.find(kCoschedulingMark)}}) {
    if (name) return std::pair(dialect, std::string(*name));
  }
  return std::nullopt;
}

api::ObjectMeta controlled_by(std::string_view kind, const api::ObjectMeta& controller,
                              const std::string& uid, const api::ObjectMeta& pattern) {
  api::ObjectMeta metadata;
  *metadata.mutable_labels() = pattern.labels();
  *metadata.mutable_annotations() = pattern.annotations();
  metadata.set_ns(controller.ns());
  *metadata.mutable_creation_timestamp() = controller.creation_timestamp();
  api::OwnerReference& reference = *metadata.add_owner_references();
  reference.set_controller(true);
  reference.set_kind(std::string(kind));
  reference.set_name(controller.name());
  reference.set_uid(uid);
  return metadata;
}

// The most volume and resource claims that one pod of a workload gets for itself.
int64_t claims_per_pod(const google::protobuf::Message& message) {
  if (const auto* spec = dynamic_cast<const api::PodSpec*>(&message)) {
    return spec->resource_claims_size() +
           std::ranges::count_if(spec->volumes(), [](const api::PodSpec::Volume& volume) {
             return volume.inlined().has_ephemeral();
           });
  }
  const google::protobuf::Reflection& access = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  int64_t own = 0;
  int64_t most_below = 0;
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr || field->name() == "metadata") continue;
    if (field->name() == "volume_claim_templates") {
      own += access.FieldSize(message, field);
    } else if (!field->is_repeated()) {
      most_below = std::max(most_below, claims_per_pod(access.GetMessage(message, field)));
    } else {
      for (int i = 0; i < access.FieldSize(message, field); ++i)
        most_below =
            std::max(most_below, claims_per_pod(access.GetRepeatedMessage(message, field, i)));
    }
  }
  return own + most_below;
}

tl::unexpected<Error> beyond_limit(int64_t limit, std::string_view what) {
  return fail(
      fmt::format("with it, the files stand for more than the limit of {} {}", limit, what));
}

}  // namespace

Expansion::Expansion(SnapshotFiles& files, Snapshot& snapshot, Sink sink)
    : files_(files), snapshot_(snapshot), sink_(std::move(sink)) {
  for (const Pod& pod : snapshot.pods) {
    const bool stays =
        pod.phase == PodPhase::kSucceeded || (pod.phase == PodPhase::kActive && !pod.terminating);
    stays_[pod.key()] = stays;
    if (!pod.controller) continue;
    const auto& [kind, name, uid] = *pod.controller;
    const std::string slot = controller_slot(kind, pod.ns, name);
    uids_.emplace(slot, uid);
    if (!stays) continue;
    owned_[slot].push_back(&pod);
    if (kind == "ReplicaSet")
      owned_[controller_slot("Deployment", pod.ns, name.substr(0, name.rfind('-')))].push_back(
          &pod);
  }
  for (const ReadWorkload& workload : files.workloads.values) {
    const api::ObjectMeta& own = metadata_of(*workload.object);
    for (const api::OwnerReference& above : own.owner_references())
      children_.emplace(workload.maker->name.kind,
                        controller_slot(above.kind(), own.ns(), above.name()));
  }
}

// Counting first refuses files beyond a limit before any pod is made.
Result<void> Expansion::run() {
  only_counts_ = true;
  if (Result<void> fits = play_all(); !fits) return fits;
  only_counts_ = false;
  made_ = {};
  return play_all();
}

Result<void> Expansion::play_all() {
  for (const ReadWorkload& workload : files_.workloads.values) {
    current_ = &workload;
    if (!workload.maker->expand || metadata_of(*workload.object).has_deletion_timestamp()) continue;
    if (const Result<void> made = play(*workload.maker, *workload.object); !made)
      return fail(workload.place + ": " + made.error().message);
  }
  return {};
}

Result<void> Expansion::play(const Operator& maker, const google::protobuf::Message& object) {
  chain_.push_back({maker.name.kind, &metadata_of(object), &object});
  Result<void> made = maker.expand(object, *this);
  if (std::exchange(has_counted_, false)) made = {};
  chain_.pop_back();
  links_checked_ = std::min(links_checked_, chain_.size());
  return made;
}

Siblings Expansion::owned_by(std::string_view kind, std::string_view name) const {
  const auto found = owned_.find(controller_slot(kind, owner().ns(), name));
  return found == owned_.end() ? Siblings() : found->second;
}

bool Expansion::exists(const std::string& name) const {
  const auto found = stays_.find(owner().ns() + '/' + name);
  return found != stays_.end() && found->second;
}

const Pod* Expansion::find_pod(std::string_view label, std::string_view value) const {
  const auto [index, is_new] = by_label_.try_emplace(std::string(label));
  for (size_t i = 0; is_new && i < snapshot_.pods.size(); ++i) {
    const Pod& pod = snapshot_.pods[i];
    if (const auto own = pod.labels.find(label))
      index->second.emplace(fmt::format("{}/{}", pod.ns, *own), &pod);
  }
  const auto found = index->second.find(fmt::format("{}/{}", owner().ns(), value));
  return found == index->second.end() ? nullptr : found->second;
}

const google::protobuf::Message* Expansion::find(KindName kind, const std::string& name) const {
  const ReadWorkload* found = files_.workloads.find(workload_slot(kind, owner().ns(), name));
  return found == nullptr ? nullptr : found->object.get();
}

bool Expansion::has_child(KindName kind) const {
  return children_.contains(
      {kind.kind, controller_slot(chain_.back().kind, owner().ns(), owner().name())});
}

// New pods join the gang of those that exist, which goes by their controller's uid.
std::string Expansion::uid_of(std::string_view kind, const api::ObjectMeta& object) const {
  const std::string slot = controller_slot(kind, object.ns(), object.name());
  if (const auto known = uids_.find(slot); known != uids_.end()) return known->second;
  return object.has_uid() ? object.uid() : "new/" + slot;
}

api::ObjectMeta Expansion::child(KindName kind, const std::string& name,
                                 const api::ObjectMeta& pattern) const {
  api::ObjectMeta metadata = controlled_by(chain_.back().kind, owner(), owner().uid(), pattern);
  metadata.set_name(name);
  metadata.set_uid(uid_of(kind.kind, metadata));
  return metadata;
}

std::string Expansion::free_name(KindName kind) const {
  std::string name = owner().name();
  while (find(kind, name) != nullptr) name += "-new";
  return name;
}

void Expansion::publish(KindName kind, const google::protobuf::Message& object) {
  const ObjectKind* known = find_kind(kind.kind, kind.group);
  if (known == nullptr || only_counts_) return;
  const std::unique_ptr<google::protobuf::Message> message(known->prototype->New());
  copy_by_name(object, *message);
  ObjectChange change = known->read(*message);
  const std::string slot = fmt::format("{}/{}", change.kind, change.key);
  if (files_.objects.find(slot) == nullptr) files_.objects.put(slot, std::move(change));
}

Result<void> Expansion::make(KindName kind, const google::protobuf::Message& object) {
  if (find(kind, metadata_of(object).name()) != nullptr) return {};
  // Even those without pods take time to make.
  if (++made_.objects > kMostExpanded) return beyond_limit(kMostExpanded, "new workloads");
  if (const Result<void> valid = validate_workload(object); !valid)
    return fail(fmt::format("its {}: {}", kind.kind, valid.error().message));
  publish(kind, object);
  return play(*find_operator(kind), object);
}

api::Pod Expansion::pod_of(const api::Pod& pattern, std::string_view kind,
                           const api::ObjectMeta& controller) const {
  api::Pod pod;
  *pod.mutable_spec() = pattern.spec();
  *pod.mutable_metadata() =
      controlled_by(kind, controller, uid_of(kind, controller), pattern.metadata());
  return pod;
}

std::string Expansion::add(api::Pod pod, std::string name) {
  // The marks of a workload that makes no new pod have had their effect.
  for (; links_checked_ < chain_.size(); ++links_checked_) {
    for (const std::string& text : files_.omissions.in_marks(*chain_[links_checked_].metadata))
      warn(text);
  }
  for (const std::string& text : files_.omissions.in_marks(pod.metadata())) warn(text);
  while (stays_.contains(pod.metadata().ns() + '/' + name)) name += "-new";
  pod.mutable_metadata()->set_name(name);
  sink_.pod(std::move(pod));
  return name;
}

void Expansion::add_claim(const std::string& name, const api::ClaimTemplate& claim) const {
  if (!only_counts_) sink_.claim(owner().ns() + '/' + name, claim);
}

void Expansion::add_gate(PodGate gate) {
  gate.ns = owner().ns();
  if (!only_counts_) snapshot_.gates.push_back(std::move(gate));
}

api::PodGroup Expansion::group_for(int64_t minimum) const {
  api::PodGroup group;
  *group.mutable_metadata() = child({"PodGroup"}, owner().name());
  group.mutable_spec()->set_min_member(static_cast<int32_t>(std::min(minimum, kMostExpanded)));
  return group;
}

void Expansion::make_gang(std::span<api::Pod* const> patterns, Siblings siblings,
                          api::PodGroup group, Dialect dialect) {
  if (const auto known = group_among(siblings); known && known->first == dialect)
    group.mutable_metadata()->set_name(known->second);
  const std::string& name = group.metadata().name();
  for (api::Pod* pod : patterns) {
    if (dialect == Dialect::kNative) {
      pod->mutable_spec()->mutable_scheduling_group()->set_pod_group_name(name);
    } else {
      dialect == Dialect::kVolcano ? set_annotation(*pod, kVolcanoMark, name)
                                   : set_label(*pod, kCoschedulingMark, name);
    }
  }
  if (only_counts_) return;
  PodGroup made = to_pod_group(group, dialect);
  const std::string key = made.key();
  made.uid = "new/" + key;
  const std::string slot = fmt::format("{}/{}", PodGroup::kKind, key);
  if (files_.objects.find(slot) == nullptr)
    files_.objects.put(slot, ObjectChange::of(key, std::move(made)));
}

void Expansion::follow_gang(std::span<api::Pod* const> patterns, Siblings siblings,
                            api::PodGroup group) {
  const auto known = group_among(siblings);
  // A template that names a group accounts for that of the siblings.
  const auto names_group = [](const api::Pod* pod) {
    return pod->spec().has_scheduling_group() ||
           !entry_in(pod->metadata().annotations(), kVolcanoMark).empty() ||
           !entry_in(pod->metadata().labels(), kCoschedulingMark).empty();
  };
  if (!known || std::ranges::any_of(patterns, names_group)) return;
  api::PodGroup::Spec& spec = *group.mutable_spec();
  spec.mutable_scheduling_policy()->mutable_gang()->set_min_count(spec.min_member());
  make_gang(patterns, siblings, std::move(group), known->first);
}

Result<void> Expansion::count(int64_t pods) {
  if (Result<void> fits = foresee(pods); !fits) return fits;
  const google::protobuf::Message& workload = *chain_.back().object;
  pods = std::max<int64_t>(pods, 0);
  made_.pods += pods;
  made_.claims += pods * claims_per_pod(workload);
  if (made_.claims > limits::kClaims) return beyond_limit(limits::kClaims, "new claims");
  // Each pod goes through admission whole, though it is then stored with its template shared.
  made_.bytes += pods * workload.ByteSizeLong();
  if (made_.bytes > limits::kFileBytes)
    return beyond_limit(limits::kFileBytes >> 30, "GiB of new pods");
  has_counted_ = only_counts_;
  return only_counts_ ? Result<void>(fail("")) : Result<void>();
}

Result<void> Expansion::foresee(int64_t pods) const {
  if (pods <= files_.most_new_pods - made_.pods) return {};
  return beyond_limit(files_.most_new_pods, "new pods");
}

void Expansion::warn(std::string_view text) const {
  if (!only_counts_) snapshot_.warnings.push_back(fmt::format("{}: {}", current_->place, text));
}

void Expansion::warn_of_lost_marks(const api::ObjectMeta& made) const {
  const Lineage own = lineage_of(owner());
  const Lineage below = lineage_of(made);
  for (const auto place : {&Lineage::labels, &Lineage::annotations}) {
    for (const auto& [key, value] : (own.*place).entries()) {
      if (!(below.*place).contains(key))
        warn(fmt::format("the mark {} has no effect here; put it on the pod template",
                         printable(key)));
    }
  }
}

Result<void> Expansion::leave_out(std::string_view cause) const {
  warn(fmt::format("{}, so it makes no pods", cause));
  return {};
}

int64_t times(int64_t a, int64_t b) {
  const auto bounded = [](int64_t count) { return std::min(count, kMostExpanded + 1); };
  return bounded(bounded(a) * bounded(b));
}

int64_t active_among(Siblings pods) {
  return std::ranges::count(pods, PodPhase::kActive, &Pod::phase);
}

}  // namespace platoon
