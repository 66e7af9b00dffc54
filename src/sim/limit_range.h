#pragma once

#include "codec/convert.h"
#include "proto/workloads.pb.h"

namespace platoon {

// Adds the entries of `more` whose names `entries` lacks.
void add_missing(Repeated<api::QuantityEntry>& entries, const Repeated<api::QuantityEntry>& more);

void apply_defaults(const api::LimitRange& range, api::PodSpec& spec);

// The error is why the API server would refuse the pod.
Result<void> check_limits(const api::LimitRange& range, const api::PodSpec& spec);

}  // namespace platoon
