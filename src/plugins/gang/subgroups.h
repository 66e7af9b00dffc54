#pragma once

#include "model/result.h"
#include "scheduler/plugin.h"

namespace platoon {

// Adds the roles, subgroups and topology that a group object states to `whole`, which has its
// members. The error says what cannot be combined.
Result<void> add_subgroups(const PodGroup& group, const Members& members, GangSpec& whole);

}  // namespace platoon
