#pragma once

#include <vector>

#include "scheduler/rule_plugin.h"

namespace platoon {

// The sum of the weights of the terms that a node matches, against the best node's.
class PreferredAffinity final : public Preference {
 public:
  explicit PreferredAffinity(std::vector<PreferredNodes> terms) : terms_(std::move(terms)) {}

  std::optional<int64_t> raw_score(const NodeState& node) const override;
  int normalize(int64_t raw, const Range& range) const override;

 private:
  std::vector<PreferredNodes> terms_;
};

// The PreferNoSchedule taints that a pod does not tolerate, against the worst node's.
class SoftTaints final : public Preference {
 public:
  explicit SoftTaints(std::vector<Toleration> tolerations) : tolerations_(std::move(tolerations)) {}

  static bool is_soft(const Taint& taint) { return taint.effect == "PreferNoSchedule"; }

  std::optional<int64_t> raw_score(const NodeState& node) const override;
  int normalize(int64_t raw, const Range& range) const override;

 private:
  std::vector<Toleration> tolerations_;
};

}  // namespace platoon
