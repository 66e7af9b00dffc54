#pragma once

#include "model/result.h"
#include "scheduler/plugin.h"

namespace platoon {

bool has_topology_marks(const Labels& annotations);

// What a rule of platoon's or KAI's on a pod covers.
enum class RuleScope {
  kGang,
  kController,  // The marked pods of the same controller, or LeaderWorkerSet replica.
};

// Adds the rules from platoon's, Kueue's, KAI's and Volcano's annotations to `whole`, which has its
// members and subgroups. The error names the pod and the annotation that makes no sense.
Result<void> add_topology_marks(const Members& members, RuleScope scope, GangSpec& whole);

}  // namespace platoon
