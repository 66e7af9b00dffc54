#pragma once

#include <optional>
#include <span>
#include <string>

#include "model/result.h"
#include "scheduler/plugin.h"

namespace platoon {

// The pod's gang, by the marks of platoon, scheduler-plugins, Volcano, KAI, Kueue, Koordinator or
// Kubernetes itself. Nothing for a lone pod.
std::optional<Membership> membership_of(const Pod& pod);

// The largest minimum that the pods' own marks state; 0 if none does.
Result<int> stated_minimum(std::span<const Pod* const> pods);

}  // namespace platoon
