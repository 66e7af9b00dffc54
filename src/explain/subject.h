#pragma once

// The job that is being explained, and trial runs for it.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "explain/explain.h"
#include "plugins/gang/catalog.h"

namespace platoon {

// What a change may touch.
struct Scene {
  Snapshot snapshot;
  Policy policy;
};

struct Change {
  std::string kind;
  std::string text;
  std::function<void(Scene&)> apply;
  std::string setting;  // If set, it replaces an earlier change of the same setting.
};

// "namespace/name" of the pod's gang, or of the pod.
std::string job_of(const PodRef& pod);

inline bool is_pending(const Pod& pod) {
  return pod.node_name.empty() && pod.phase == PodPhase::kActive && !pod.terminating;
}

class Subject {
 public:
  // `uids` are the job's pods that wait. After a stop request, no change starts it.
  Subject(std::string name, std::set<std::string> uids, const Snapshot& snapshot,
          const OptionsFactory& options, std::stop_token stop);

  const std::string& name() const { return name_; }
  bool has(const std::string& uid) const { return uids_.contains(uid); }
  std::string job_of(const Pod& pod) const { return catalog_.job_of(pod); }
  SchedulerOptions options(const Scene& scene) const;
  int64_t gpus_in(const Resources& resources) const;

  std::vector<const Pod*> pods(const Scene& scene) const;
  // Null if it has none.
  const PodGroup* group(const Scene& scene) const;
  int minimum(const Scene& scene) const;

  // A change to all its pods that are not bound, and to its group object. With `group`, the
  // marks of the pods' owners change as the pods' own do.
  Change edit(std::string kind, std::string text, std::function<void(Pod&)> pod,
              std::function<void(PodGroup&)> group = {}) const;

  // Nothing if it starts.
  std::optional<Wait> wait_in(const Simulation& run) const;
  Simulation run(Scene scene) const;
  bool starts(Scene scene, const Change& change) const;

 private:
  std::string name_;
  std::set<std::string> uids_;
  GangCatalog catalog_;
  const OptionsFactory& options_;
  std::vector<std::string> gpu_resources_;
  std::stop_token stop_;
};

// What removes the cause of a wait that is not for room. Nothing if none is known.
std::optional<Change> unblock(const Subject& subject, const Scene& scene, const Wait& wait);
// The ways in which the job could ask for less, or the nodes be opened to it.
std::vector<Change> relaxations(const Subject& subject, const Scene& scene, const Wait& wait);
// The moves that would start it, whatever work they lose and whether or not their jobs opt in.
std::optional<Change> fewest_moves(const Subject& subject, const Scene& scene);
// The changes that were seen to start the job. `run` is that of `scene`.
std::vector<Suggestion> find_remedies(const Subject& subject, const Scene& scene,
                                      const Simulation& run);
// The line without the jobs that hold nobody up: those that are incomplete, gated or unsupported.
// `kept` stays in any case.
std::vector<std::string> line_of(std::vector<std::string> line, const std::vector<Wait>& waits,
                                 const std::string& kept = "");

}  // namespace platoon
