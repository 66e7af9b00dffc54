#pragma once

// Groups that start together, and so are the subgroups of one gang: those below a
// CompositePodGroup, and those that Koordinator's annotation lists.

#include <optional>

#include "scheduler/plugin.h"

namespace platoon {

// The gang that the pod's own group is a part of, if any. `object` is that group's, or null.
std::optional<Membership> linked_gang(const Pod& pod, const PodGroup* object,
                                      const ObjectLookup& objects);

// Adds those groups to `whole`, which has its members, and returns their objects. Sets `wait` if
// they make no tree.
std::vector<const PodGroup*> add_linked_groups(const Members& members, GangSpec& whole,
                                               std::optional<Diagnosis>& wait);

}  // namespace platoon
