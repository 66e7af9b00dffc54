#pragma once

#include "codec/convert.h"
#include "proto/workloads.pb.h"

namespace platoon {

void apply_defaults(const api::LimitRange& range, api::PodSpec& spec);

// The error is why the API server would refuse the pod.
Result<void> check_limits(const api::LimitRange& range, const api::PodSpec& spec);

}  // namespace platoon
