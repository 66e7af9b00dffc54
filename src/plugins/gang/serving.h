#pragma once

// A prefill replica is useless without a decode replica, and the other way round. So one replica of
// each role of a DisaggregatedSet's slice, or of a KServe LLMInferenceService, is one gang.

#include <optional>
#include <string>
#include <vector>

#include "scheduler/plugin.h"

namespace platoon {

// That gang, for any pod of such a service.
std::optional<Membership> serving_gang(const Pod& pod, const ObjectLookup& objects);
inline bool is_serving_gang(const Membership& membership) {
  return membership.id.starts_with("service/");
}
// False for the further replicas of a LeaderWorkerSet, each of which is a gang of its own.
bool is_first_replica(const Pod& pod);

std::string serving_role_of(const Pod& pod);
// The roles of the pod's service that have replicas.
std::vector<std::string> serving_roles(const Pod& pod, const ObjectLookup& objects);

}  // namespace platoon
