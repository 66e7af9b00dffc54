#include "snapshot/snapshot.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "codec/convert.h"
#include "codec/convert_storage.h"
#include "codec/convert_workloads.h"
#include "model/label_index.h"
#include "model/text.h"
#include "snapshot/budget_status.h"
#include "snapshot/expansion.h"
#include "snapshot/snapshot_reader.h"

namespace platoon {
namespace {

// Plays the API server for the pods that it has not seen.
class Submitter {
 public:
  Submitter(SnapshotFiles& files, Snapshot& snapshot) : files_(files), snapshot_(snapshot) {
    for (const ObjectChange& change : files.objects.values) {
      if (const auto kind = change.as<StorageClass>(); kind && kind->is_default)
        default_class_ = change.key;
    }
    for (const auto& [key, names_class] : files.new_claims) {
      submit(key, *files.objects.find(slot_of(key))->as<Claim>(), names_class);
    }
  }

  Pod submit(api::Pod message) {
    std::vector<std::string> warnings;
    const Result<void> admitted = admit_new_pod(message, files_.admission, warnings);
    const Result<void> charged = admitted ? files_.quotas.admit(message) : admitted;
    warn_once(warnings);
    Pod pod = to_model(message).value;
    if (!charged)
      pod.unsupported = "The API server would refuse the pod: " + charged.error().message;
    pod.is_over_quota = admitted && !charged;
    if (pod.uid.empty()) pod.uid = "new/" + pod.key();
    make_ephemeral_claims(message.spec(), pod);
    return pod;
  }

  // A bound pod is past admission, but one that was written by hand may lack its priority.
  Pod with_priority(api::Pod message) {
    std::vector<std::string> warnings;
    set_priority(*message.mutable_spec(), files_.admission, warnings);
    warn_once(warnings);
    return to_model(message).value;
  }

  // Makes the claim of a template, unless it exists.
  void submit(const std::string& key, const api::ClaimTemplate& pattern,
              const std::string& controller_uid) {
    if (files_.objects.find(slot_of(key)) != nullptr) return;
    api::PersistentVolumeClaim message;
    *message.mutable_metadata() = pattern.metadata();
    *message.mutable_spec() = pattern.spec();
    Claim claim = to_claim(message);
    claim.uid = "new/" + key;
    claim.controller_uid = controller_uid;
    submit(key, std::move(claim), pattern.spec().has_storage_class_name());
  }

 private:
  void warn_once(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
      if (warned_.insert(warning).second) snapshot_.warnings.push_back(warning);
    }
  }

  static std::string slot_of(const std::string& claim) {
    return fmt::format("{}/{}", Claim::kKind, claim);
  }

  // A claim that names its volume is bound at once.
  void submit(const std::string& key, Claim claim, bool names_class) {
    if (!names_class && claim.need.storage_class.empty()) claim.need.storage_class = default_class_;
    claim.is_bound = !claim.volume.empty();
    files_.objects.put(slot_of(key), ObjectChange::of(key, std::move(claim)));
  }

  void make_ephemeral_claims(const api::PodSpec& spec, const Pod& pod) {
    for (const api::PodSpec::Volume& volume : spec.volumes()) {
      if (!volume.inlined().has_ephemeral()) continue;
      submit(pod.key() + '-' + volume.name(), volume.inlined().ephemeral().volume_claim_template(),
             pod.uid);
    }
  }

  SnapshotFiles& files_;
  std::string default_class_;
  Snapshot& snapshot_;
  std::set<std::string> warned_;
};

void take_pods(SnapshotFiles& files, Submitter& submitter, std::vector<Pod>& pods) {
  if (const int32_t priority = submitter.with_priority({}).priority; priority != 0) {
    for (const std::string& key : files.classless_pods) {
      Pod* pod = std::get_if<Pod>(files.pods.find(key));
      if (pod != nullptr && pod->priority == 0) pod->priority = priority;
    }
  }
  pods.reserve(files.pods.values.size());
  for (auto& read : files.pods.values) {
    if (Pod* stored = std::get_if<Pod>(&read)) {
      pods.push_back(std::move(*stored));
    } else if (api::Pod& message = *std::get<1>(read); message.spec().node_name().empty()) {
      pods.push_back(submitter.submit(std::move(message)));
    } else {
      pods.push_back(submitter.with_priority(std::move(message)));
    }
  }
}

Result<std::vector<Pod>> expand(SnapshotFiles& files, Snapshot& snapshot, Submitter& submitter) {
  std::vector<Pod> pods;
  if (files.workloads.values.empty()) return pods;
  Expansion expansion(files, snapshot,
                      {[&](api::Pod pod) { pods.push_back(submitter.submit(std::move(pod))); },
                       [&](const std::string& key, const api::ClaimTemplate& claim) {
                         submitter.submit(key, claim, "");
                       }});
  return expansion.run().map([&] { return std::move(pods); });
}

// Copied manifests share uids, and a Job and a Deployment may share a name.
void make_unique(std::vector<Pod>& pods) {
  std::set<std::string> names;
  std::set<std::string> uids;
  for (Pod& pod : pods) {
    while (!names.insert(pod.key()).second) pod.name += "-new";
    if (pod.uid.empty() || !uids.insert(pod.uid).second) pod.uid = "new/" + pod.key();
  }
}

void complete_budgets(SnapshotFiles& files, Snapshot& snapshot) {
  std::map<std::string, LabelIndex<size_t>> by_namespace;
  std::vector<std::vector<const Pod*>> candidates;
  for (const auto& [key, budget] : files.new_budgets) {
    by_namespace[budget.metadata().ns()].add(candidates.size(),
                                             anchors_of(to_model(budget.spec().selector())));
    candidates.emplace_back();
  }
  for (const Pod& pod : snapshot.pods) {
    if (const auto budgets = by_namespace.find(pod.ns); budgets != by_namespace.end())
      budgets->second.for_each_candidate(pod.labels,
                                         [&](size_t i) { candidates[i].push_back(&pod); });
  }
  size_t index = 0;
  for (auto& [key, budget] : files.new_budgets) {
    if (const Result<void> known = work_out_status(budget, candidates[index++]); !known) {
      snapshot.warnings.push_back(fmt::format("the PodDisruptionBudget {} allows no eviction: {}",
                                              printable(key), known.error().message));
    }
    files.objects.put(fmt::format("{}/{}", DisruptionBudget::kKind, key),
                      ObjectChange::of(key, to_budget(budget)));
  }
}

void date_if_new(Time& created, Time now) {
  const auto order = std::chrono::floor<std::chrono::seconds>(created - SnapshotFiles::kNewObjects);
  if (order.count() < std::numeric_limits<int32_t>::max()) created = now + Duration(order.count());
}

template <class T>
void date_if_new(ObjectChange& change, Time now) {
  if (!change.is<T>()) return;
  T object = *change.as<T>();
  date_if_new(object.created, now);
  change = ObjectChange::of(change.key, std::move(object));
}

}  // namespace

Result<Snapshot> load_snapshot(const std::vector<std::string>& paths, std::optional<Time> now) {
  Result<SnapshotFiles> files = read_snapshot_files(paths);
  return files ? complete_snapshot(*files, now) : fail(files.error());
}

Result<Snapshot> complete_snapshot(SnapshotFiles& files, std::optional<Time> now) {
  Snapshot snapshot{.nodes = std::move(files.nodes.values),
                    .now = now.value_or(files.latest),
                    .warnings = std::move(files.warnings)};

  Submitter submitter(files, snapshot);
  take_pods(files, submitter, snapshot.pods);
  Result<std::vector<Pod>> made = expand(files, snapshot, submitter);
  if (!made) return fail(made.error());
  std::ranges::move(*made, std::back_inserter(snapshot.pods));
  complete_budgets(files, snapshot);
  snapshot.objects = std::move(files.objects.values);
  make_unique(snapshot.pods);

  const Time newest = std::max(snapshot.now, files.latest);
  for (Pod& pod : snapshot.pods) date_if_new(pod.created, newest);
  for (ObjectChange& change : snapshot.objects) {
    date_if_new<PodGroup>(change, newest);
    date_if_new<Workload>(change, newest);
  }
  return snapshot;
}

}  // namespace platoon
