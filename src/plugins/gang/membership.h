#pragma once

#include <optional>

#include "scheduler/plugin.h"

namespace platoon {

// Gives the pod the marks of its owners, and returns its gang: the one that marks ask for, or else
// that of its operator's job. Nothing for a lone pod.
std::optional<Membership> adopt_pod(Pod& pod, const ObjectLookup& objects);

// Whether the gang is an operator's job, whether inferred or marked on the operator's object.
inline bool is_whole_job(const Membership& membership) { return membership.id.starts_with("job/"); }

}  // namespace platoon
