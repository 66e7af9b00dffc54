#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "scheduler/engine_memory.h"
#include "scheduler/state/group.h"

namespace platoon {

// What the pod declares, or else its queue's default.
std::optional<Duration> declared_runtime(const TrackedPod& pod);

// The same, or else the queue's maximum, which caps it too.
std::optional<Duration> stated_runtime(const TrackedPod& pod);
// The longest of those among the group's waiting pods. Nothing if a pod has none.
std::optional<Duration> stated_runtime(const Group& group);

// Whether a running pod's end is known from such a run time, and not just estimated.
bool has_stated_end(const TrackedPod& pod, Time now);

// Under ShortestFirst a job counts as if it had come later, by so many times its run time. No job
// that comes after that passes it, so none starves. It weighs the mean wait against the longest.
inline constexpr int kHandicapPerRuntime = 4;
inline constexpr Duration kLongestHandicap = std::chrono::days(2);

// Under ShortestFirst: for how long the pod may run on its word. Nothing if it has given none.
std::optional<Duration> promised_runtime(const TrackedPod& pod);

// Tells a job from others, also once its pods have been made anew.
std::string job_identity(const TrackedPod& pod);

// What the engine has learned from the jobs that have ended.
class RunTimes {
 public:
  // A job that was evicted for running past its queue's maximum, or past its word.
  struct Requeued {
    Time at;
    std::string replaced_by;  // A job's identity.
  };

  // Call it for a pod that ends, before the pod cache hears of it.
  void note_end(TrackedPod& pod, const Cluster& cluster);
  // Events carry no time, so those ends count as of the next call of this.
  void advance(Time now);
  // When a running pod of a job of that size is expected to end; nothing if that is not
  // foreseeable.
  std::optional<Time> expected_end(const TrackedPod& pod, GpuAmount job_gpus, Time now) const;

  // The mean run time of the last jobs of its queue and size, or zero.
  Duration usual(const Group& group) const;

  // `overdue` are those of the victims that have run past their queue's maximum. An eviction counts
  // once its victim is seen to end, unless that has been spared.
  void note_eviction(const Group& taker, std::span<const TrackedPod* const> victims,
                     std::span<const TrackedPod* const> overdue, Time now);
  // Returns the identity of the job, if the pod that ends is such a victim.
  std::optional<std::string> confirm_eviction(const std::string& uid);
  void note_spared(const std::string& uid) { evicting_.erase(uid); }
  // Whether it may not evict jobs for being overdue. That holds for all that lost their room to
  // such an eviction, at once or through a chain of others, or they would take turns for ever.
  bool spares_overdue(const Group& group) const;
  // Null for most jobs.
  const Requeued* requeued(const Group& group) const { return requeued(**group.pods.begin()); }
  const Requeued* requeued(const TrackedPod& pod) const;

  void remember(EngineMemory& memory) const;
  void recall(const EngineMemory& memory);

 private:
  using Likeness = std::pair<std::string, int64_t>;  // The queue, and the job's GPUs.
  struct Samples {
    std::deque<Duration> latest;
    std::vector<Duration> sorted;
    Duration sum{};
  };

  struct Displacement {
    std::string job;
    bool is_overdue;
    Requeued by;
  };

  void add_sample(const Likeness& likeness, Duration runtime);

  std::map<std::string, Displacement> evicting_;   // By the victim's uid.
  std::vector<std::pair<Likeness, Time>> ending_;  // With their starts.
  std::map<Likeness, Samples> ended_;
  // These two are by the job's identity.
  std::map<std::string, Requeued> requeued_;
  std::map<std::string, Time> displaced_at_;
};

// The GPUs of all the pods of the pod's job.
GpuAmount job_gpus(const TrackedPod& pod, const Cluster& cluster);

}  // namespace platoon
