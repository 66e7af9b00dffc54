#pragma once

// What the controllers of workloads share: the pods that exist, and a way to make more.

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "codec/convert.h"
#include "proto/operators.pb.h"
#include "snapshot/snapshot_reader.h"

namespace platoon {

using Siblings = std::span<const Pod* const>;

class Expansion {
 public:
  struct Sink {
    std::function<void(api::Pod)> pod;
    std::function<void(const std::string& key, const api::ClaimTemplate&)> claim;
    std::function<void(std::string)> warning;
  };

  // `pods` are those that exist, and must outlive this.
  Expansion(SnapshotFiles& files, std::span<const Pod> pods, Sink sink);

  // Expands every workload of the files.
  [[nodiscard]] Result<void> run();

  // The pods of a controller, but for those that it would replace. A Deployment stands for its
  // ReplicaSets.
  Siblings owned_by(std::string_view kind, const std::string& ns, std::string_view name) const;
  bool has_workload(std::string_view kind, std::string_view group, const std::string& key) const;
  bool fails_on_eviction(const api::ObjectMeta& job) const;

  // A pod of `pattern` without a name, controlled by the `kind` of `owner`.
  api::Pod pod_of(const api::Pod& pattern, std::string_view kind,
                  const api::ObjectMeta& owner) const;

  // Makes the PodGroup that an operator would for `patterns`, and marks them as its members. It
  // leaves alone patterns of which one has marks, and follows `siblings` if there are any.
  void make_gang(std::span<api::Pod* const> patterns, Siblings siblings, api::PodGroup group,
                 Dialect dialect);

  // Call it before making that many pods. It fails beyond the limit for all the files.
  [[nodiscard]] Result<void> count(int64_t pods);
  // Whether the pod of a name exists and will not be replaced.
  bool exists(const std::string& ns, const std::string& name) const;
  void add(api::Pod pod, std::string name);
  void add_claim(const std::string& key, const api::ClaimTemplate& claim) const {
    sink_.claim(key, claim);
  }
  // About the workload that is being expanded.
  void warn(std::string_view text) const;

 private:
  SnapshotFiles& files_;
  Sink sink_;
  std::map<std::string, std::vector<const Pod*>> owned_;  // By "kind/namespace/name".
  std::map<std::string, std::string> uids_;               // Of controllers, by the same.
  std::map<std::string, bool> stays_;                     // By "namespace/name".
  const ReadWorkload* current_ = nullptr;
  int64_t count_ = 0;
};

void set_label(api::Pod& pod, std::string_view key, std::string_view value);
void set_annotation(api::Pod& pod, std::string_view key, std::string_view value);
// Copies the owner's labels and annotations that start with `prefix`, unless the pod has them.
void inherit_marks(api::Pod& pod, const api::ObjectMeta& owner, std::string_view prefix);
// Whether the template makes a gang by itself.
bool has_gang_marks(const api::Pod& pattern);
// A group that is named and dated as its owner, and has its annotations.
api::PodGroup group_for(const api::ObjectMeta& owner, int64_t minimum);
bool has_ended(const Repeated<api::Condition>& conditions);

Result<void> expand_job(const api::Workload& job, Expansion& out);
Result<void> expand_deployment(const api::Workload& deployment, Expansion& out);
Result<void> expand_stateful_set(const api::Workload& set, Expansion& out);
Result<void> expand_job_set(const api::JobSet& set, Expansion& out);
Result<void> expand_leader_worker_set(const api::LeaderWorkerSet& set, Expansion& out);
Result<void> expand_pytorch_job(const api::KubeflowJob& job, Expansion& out);
Result<void> expand_tf_job(const api::KubeflowJob& job, Expansion& out);
Result<void> expand_mpi_job(const api::KubeflowJob& job, Expansion& out);
Result<void> expand_ray_cluster(const api::RayCluster& cluster, Expansion& out);
Result<void> expand_volcano_job(const api::VolcanoJob& job, Expansion& out);

}  // namespace platoon
