#pragma once

// What the controllers of workloads share: what exists, and ways to make more. "The workload" is
// the one being expanded, which may itself have been made by another. All is in its namespace.

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "codec/convert.h"
#include "proto/groups.pb.h"
#include "snapshot/snapshot_reader.h"

namespace platoon {

using Siblings = std::span<const Pod* const>;

class Expansion {
 public:
  struct Sink {
    std::function<void(api::Pod)> pod;
    std::function<void(const std::string& key, const api::ClaimTemplate&)> claim;
  };

  // The pods of `snapshot` are those that exist, and must not change meanwhile. It gains warnings
  // and gates.
  Expansion(SnapshotFiles& files, Snapshot& snapshot, Sink sink);

  // Expands every workload of the files.
  [[nodiscard]] Result<void> run();

  std::string_view kind() const { return chain_.back().kind; }
  // Of the workload in the files.
  const std::string& version() const { return current_->version; }

  // The pods of a controller, but for those that it would replace. A Deployment stands for its
  // ReplicaSets.
  Siblings owned_by(std::string_view kind, std::string_view name) const;
  // Whether the pod of a name exists and will not be replaced.
  bool exists(const std::string& name) const;
  // Any pod with that label, or null.
  const Pod* find_pod(std::string_view label, std::string_view value) const;
  // An object of the files, or null.
  const google::protobuf::Message* find(KindName kind, const std::string& name) const;
  // Whether the files hold one that the workload controls.
  bool has_child(KindName kind) const;

  // The metadata of an object that the workload controls, with the marks of `pattern`.
  api::ObjectMeta child(KindName kind, const std::string& name,
                        const api::ObjectMeta& pattern = {}) const;
  // In place of a random name: the workload's own, made unique among the files' objects of `kind`.
  std::string free_name(KindName kind) const;
  // Tells the engine of an object, if it reads that kind and the files have none of that name.
  void publish(KindName kind, const google::protobuf::Message& object);
  // Publishes a workload and expands it, unless the files have it.
  [[nodiscard]] Result<void> make(KindName kind, const google::protobuf::Message& object);

  // A pod of `pattern` without a name, controlled by the workload or by another object.
  api::Pod pod_of(const api::Pod& pattern) const { return pod_of(pattern, kind(), owner()); }
  api::Pod pod_of(const api::Pod& pattern, std::string_view kind,
                  const api::ObjectMeta& controller) const;
  // Returns the name that it gets, which differs if a pod that is on its way out has `name`.
  std::string add(api::Pod pod, std::string name);
  void add_claim(const std::string& name, const api::ClaimTemplate& claim) const;
  // Has the pods of a pattern wait until others are bound. See PodGate.
  void add_gate(PodGate gate);

  // A PodGroup that is named as the workload, which controls it.
  api::PodGroup group_for(int64_t minimum) const;
  // Makes the PodGroup and marks `patterns` as its members. If `siblings` have a group, it is that.
  void make_gang(std::span<api::Pod* const> patterns, Siblings siblings, api::PodGroup group,
                 Dialect dialect);
  // For an operator whose gang scheduling is a setting: the same, but only if `siblings` show that
  // it is on.
  void follow_gang(std::span<api::Pod* const> patterns, Siblings siblings, api::PodGroup group);

  // Call it once, before making the workload's pods, and return its error. It fails beyond the
  // limits for all the files. A first pass only adds these counts up, and in it this always fails.
  [[nodiscard]] Result<void> count(int64_t pods);
  // Fails if count() would. For a workload whose pods others will count.
  [[nodiscard]] Result<void> foresee(int64_t pods) const;
  // Names the workload in the files.
  void warn(std::string_view text) const;
  // For a workload of a kind that the engine does not read: warns of its scheduling marks, except
  // for those that are on what it makes as well.
  void warn_of_lost_marks(const api::ObjectMeta& made) const;
  // Warns that it makes no pods, and why. Never fails.
  Result<void> leave_out(std::string_view cause) const;

 private:
  struct Link {
    std::string_view kind;
    const api::ObjectMeta* metadata;
    const google::protobuf::Message* object;
  };

  const api::ObjectMeta& owner() const { return *chain_.back().metadata; }
  Result<void> play_all();
  Result<void> play(const Operator& maker, const google::protobuf::Message& object);
  std::string uid_of(std::string_view kind, const api::ObjectMeta& object) const;

  SnapshotFiles& files_;
  Snapshot& snapshot_;
  Sink sink_;
  std::map<std::string, std::vector<const Pod*>> owned_;         // By "kind/namespace/name".
  std::map<std::string, std::string> uids_;                      // Of controllers, by the same.
  std::set<std::pair<std::string_view, std::string>> children_;  // A kind, and its controller.
  std::map<std::string, bool> stays_;                            // By "namespace/name".
  const ReadWorkload* current_ = nullptr;
  std::vector<Link> chain_;  // From the workload in the files down to the one being expanded.
  size_t links_checked_ = 0;
  // By label, and by "namespace/value". Each is made when first asked for.
  mutable std::map<std::string, std::map<std::string, const Pod*>, std::less<>> by_label_;

  bool only_counts_ = false;
  bool has_counted_ = false;  // The error that is on its way up is that of the first pass.
  struct {
    int64_t pods = 0;
    int64_t objects = 0;
    int64_t claims = 0;
    uint64_t bytes = 0;
  } made_;
};

// A product of counts, which stops growing once it is beyond the limit on pods.
int64_t times(int64_t a, int64_t b);
int64_t active_among(Siblings pods);

}  // namespace platoon
