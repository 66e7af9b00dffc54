#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/result.h"
#include "scheduler/plugin.h"

namespace platoon {

// Applies what a group's object says of its roles, subgroups and topology to an admission that has
// its minimum and formation. `pods` are by rank. The error says what makes no sense.
Result<void> apply_subgroups(const PodGroup& group, const Members& members,
                             std::span<const Pod* const> pods, Admission& admission);

}  // namespace platoon
