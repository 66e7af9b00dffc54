#pragma once

// A cluster as plain data, which is all that the laws of sharing are judged on. Nothing here or in
// the judge uses the engine's code. Times are in seconds, and objects refer to each other by index.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/pod.h"

namespace platoon::test {

// The models and the MIG slices are parts of kGpus.
enum Measure { kGpus, kA100, kH100, kSlices, kCpus, kMeasures };
inline constexpr std::array<Measure, 3> kParts = {kA100, kH100, kSlices};
// In thousandths of a GPU or a core.
using Amounts = std::array<int64_t, kMeasures>;
using StatedAmounts = std::array<std::optional<int64_t>, kMeasures>;
inline constexpr Amounts kNothing{};
inline constexpr StatedAmounts kNoneStated{};

inline constexpr int64_t kUnit = 1000;
inline constexpr int64_t kSliceMillis = 500;

struct Size {
  int gpus = 0;
  int slices = 0;
  int cpus = 0;

  bool operator==(const Size&) const = default;
};

struct Scene {
  struct Node {
    std::string name;
    Size size;
    int rack = 0;
    int pool = 0;
    std::optional<Measure> model;
    bool has_claims = false;  // Its GPUs go to resource claims only.
    bool is_spot = false;     // These nodes are the pool 1.
    bool is_cordoned = false;
    std::optional<int64_t> closes_at;  // For maintenance.
    bool exists = true;
  };

  struct Queue {
    std::string name;
    int parent = 0;
    bool is_direct = false;  // It stands for the jobs that run directly in its parent.
    int weight = 1;
    int priority = 0;
    StatedAmounts guaranteed;
    StatedAmounts limit;
    bool is_reclaimable = true;
    bool has_namespace = false;  // It lists the namespace of its own name.
    // These hold for the queues below it too.
    std::optional<int> pool;
    std::optional<int64_t> min_runtime;
    std::optional<int64_t> min_runtime_before_reclaim;
    std::optional<int64_t> default_runtime;
    std::optional<int64_t> max_runtime;
  };

  struct Job {
    std::string name;
    std::string ns = "ml";
    int queue = 0;  // One without children.
    int priority = 0;
    int minimum = 1;
    std::optional<int> pool;
    std::optional<int64_t> runtime;  // As it declares it.
    bool needs_rack = false;
    bool mixes_models = false;
    bool uses_claims = false;
    bool asks_for_capacity = false;  // It names its pool by the mark `capacity`.
    int spares = 0;
    bool is_protected = false;
    bool never_preempts = false;
    bool accepts_eviction = false;
    bool is_service = false;  // A Deployment makes its pod.
    int64_t submitted = 0;    // No pod of it was ever older.
    // The job that evicted it for running past its queue's maxRuntime.
    std::optional<int> replaced_by;
    int64_t requeued_at = 0;      // Then its wait began anew.
    bool spares_overdue = false;  // It has lost its room to such an eviction, or to a job that had.
    std::optional<int64_t> reserved_since;  // When it first had a reservation.
    std::vector<int> avoided;               // Nodes that keep refusing its binds.
    std::vector<int> barred;                // Nodes that close before it would end.
  };

  // A promised pod waits for the victims that make room for it.
  enum class Stage { kWaiting, kPromised, kRunning, kLeaving };

  struct Pod {
    std::string name;
    int job = 0;
    Size size;
    bool is_leader = false;
    Stage stage = Stage::kWaiting;
    int node = -1;
    int64_t created = 0;
    int64_t started = 0;
    PodHealth health = PodHealth::kReady;
    std::vector<int> budgets;

    bool counts() const { return stage == Stage::kPromised || stage == Stage::kRunning; }
  };

  struct Budget {
    int allowed = 0;
    bool lets_unready_go = false;
  };

  int64_t now = 0;
  int64_t min_runtime = 0;  // For all queues.
  int64_t patience = 3600;  // How long an outsized plan waits.
  std::vector<Node> nodes;
  std::vector<Queue> queues = {{.name = "root", .parent = -1}};  // Parents come first.
  std::vector<Job> jobs;
  std::vector<Pod> pods;  // A job's are in the order of their ranks.
  std::vector<Budget> budgets;

  // The queue and those above it, without the root.
  std::vector<int> levels(int queue) const;
  // Those of them that are not above `other` too.
  std::vector<int> levels_apart(int queue, int other) const;
  // The setting of the nearest level that has one.
  std::optional<int64_t> inherited(int queue, std::optional<int64_t> Queue::*setting) const;

  // When the newest of its waiting pods was created.
  int64_t complete_since(int job) const;
  std::vector<int> pods_of(int job) const;
  std::vector<int> pods_of(int job, Stage stage) const;
  // What the job is judged on: kGpus or kCpus.
  Measure measure_of(int job) const;
  // Without a node, no model is known.
  Amounts amounts_of(int pod, int node) const;
  bool may_use(int job, int node) const;
  // Whether the job, started at that time, could still be running when the node closes.
  bool runs_into_window(int job, int node, int64_t start) const;
  // Whether one of these pods of a job has run past its queue's maxRuntime.
  bool is_overdue(const std::vector<int>& some) const;
  // Whether its namespace may use its queue.
  bool is_admitted(int job) const;
  // The pods that the job must start next and together: what its minimum lacks, or else one more
  // member. Empty if it has too few that wait.
  std::vector<int> next_pods(int job) const;
  // Whether the eviction of the pod takes one from its budget.
  bool spends_budget(int pod) const;

  std::string names_of(const std::vector<int>& some) const;
  std::string describe() const;
};

template <class T>
int index_of(const std::vector<T>& all, std::string_view name) {
  return static_cast<int>(std::ranges::find(all, name, &T::name) - all.begin());
}

}  // namespace platoon::test
