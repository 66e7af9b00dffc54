#pragma once

#include <absl/container/inlined_vector.h>

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "model/node.h"
#include "model/pod.h"
#include "plugins/topology/predictor.h"
#include "plugins/topology/quality.h"

namespace platoon {

// What a pod asks of the device plugin.
struct Ask {
  absl::InlinedVector<int, 4> steps;  // GPUs, container by container.
  bool is_arbitrary = false;  // It reuses an init container's GPUs in a way that is not modelled.
  RequiredLink required = RequiredLink::kAny;

  static Ask of(const Demand& demand);
  int gpus() const;
  bool operator==(const Ask&) const = default;
  std::strong_ordering operator<=>(const Ask& other) const;
};

// Whether the scheduler chooses the GPUs of pods that ask for them as a resource, and no device
// plugin does.
bool has_served_gpus(const Node& node);

// What is known of the GPUs of a node.
struct Situation {
  enum class Knowledge {
    kNoLinks,   // No printout, or the GPUs are shared, sliced or served by claims.
    kNoReport,  // Some are in use, and the node does not say which.
    kStale,     // Its report disagrees with its pods or its GPU count.
    kKnown,
  };

  static Situation of(const Node& node, std::span<const Pod* const> pods);

  Knowledge knowledge = Knowledge::kNoLinks;
  std::shared_ptr<const GpuLinks> links;
  GpuSet free = 0;  // Before the unreported pods take theirs. All GPUs, unless it is known.
  std::vector<Ask> unreported;
};

// Works out the worst that can happen to a pod, whatever the device plugin picks and in whichever
// order the kubelet admits the pods that it has not reported yet.
class Forecaster {
 public:
  // `ask` is one of the situation's unreported pods. The links are known.
  Quality worst(const Situation& situation, const Ask& ask);

  // Every set that a pod may get if it is admitted next; empty if there are too many to list.
  std::vector<GpuSet> possible_sets(const std::shared_ptr<const GpuLinks>& links, GpuSet free,
                                    const Ask& ask);

 private:
  struct Machine {
    explicit Machine(const GpuLinks& links) : predictor(links) {}

    Predictor predictor;
    std::map<std::pair<GpuSet, std::vector<Ask>>, std::map<Ask, Quality>> outcomes;
  };

  Machine& machine(const std::shared_ptr<const GpuLinks>& links);
  std::map<Ask, Quality> explore(const Situation& situation, const std::vector<Ask>& asks);

  std::map<std::shared_ptr<const GpuLinks>, Machine> machines_;
  std::pair<GpuSet, std::vector<Ask>> key_;  // Kept for its capacity.
};

}  // namespace platoon
