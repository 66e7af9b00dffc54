#pragma once

// The marks of platoon, scheduler-plugins, Volcano, KAI, Kueue, Koordinator and Kubernetes itself
// that make pods a gang.

#include <optional>
#include <span>
#include <string>

#include "model/result.h"
#include "scheduler/plugin.h"

namespace platoon {

// The group that the pod's marks name, if they do.
std::optional<Membership> named_group(const Pod& pod);
// That, or else the gang of its controller if it has a mark for a gang. Nothing for a lone pod.
std::optional<Membership> membership_of(const Pod& pod);
Membership group_of_object(Dialect dialect, const std::string& ns, std::string_view name);

// Whether a mark states the minimum of its controller's gang.
bool has_minimum_mark(const Pod& pod);
// The largest minimum that the pods' marks state; 0 if none does.
Result<int> stated_minimum(std::span<const Pod* const> pods);

}  // namespace platoon
