#pragma once

// Placeholders for the members that a controller makes only once others have started.

#include <span>
#include <vector>

#include "plugins/gang/inference.h"

namespace platoon {

// Whether the pod's controller makes some members only once others have started.
bool is_staged(const Pod& pod, const Owner& owner);

// How many members of these roles cannot exist until `pods` have started.
int count_late_members(std::span<const Pod* const> pods, const Owner& owner, const Roles& roles);

// `count` placeholders, made from the templates of the roles that lack pods, or else copied from
// `existing`, which is sorted by rank. None if they would be too large to hold.
std::vector<Pod> expected_members(std::span<const Pod* const> existing, const Roles& roles,
                                  int count);

// Placeholders for what `existing` leave of a job's resources, when nothing says how the job's
// other pods will divide that. They are as easy to place as can be, so as never to refuse a job
// that fits.
std::vector<Pod> expected_resources(std::span<const Pod* const> existing, const Resources& all);

}  // namespace platoon
