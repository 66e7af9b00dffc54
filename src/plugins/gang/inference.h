#pragma once

// The minimum of a gang that no mark has asked for, from the object that makes its pods.

#include <optional>
#include <span>
#include <vector>

#include "plugins/gang/owners.h"

namespace platoon {

using Roles = std::vector<const Workload::Role*>;

// The owner's roles whose pods join the inferred gang of `pods`. The others are of another stage,
// have marks of their own, or go to another scheduler.
Roles roles_in_gang(const Owner& owner, std::span<const Pod* const> pods);

// Nothing if that takes an owner which is not known.
std::optional<int> inferred_minimum(const Owner& owner, const Roles& roles,
                                    std::span<const Pod* const> pods);

// Adds a subgroup for each role, if some need only a part of their pods. `whole` has its members.
void add_elastic_roles(const Owner& owner, const Roles& roles, GangSpec& whole);

}  // namespace platoon
