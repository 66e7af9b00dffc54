#pragma once

// The members that the rest of a gang depends on, by the marks of the operators that make them.

#include <span>
#include <string_view>
#include <vector>

#include "model/pod_group.h"
#include "plugins/gang/owners.h"

namespace platoon {

// A master, chief, head, launcher, leader or driver.
bool is_leader_role(std::string_view role);

bool has_leader_role(const Pod& pod);

// `sorted` is the whole gang, by rank.
std::vector<const Pod*> leaders_among(std::span<const Pod* const> sorted, int minimum);

// The role of the leader that the gang of `member` is sure to get, or "". That is known only if
// the job's operator made the group: one made by hand may leave the leader out on purpose.
std::string_view promised_leader(const Pod& member, const Owner& owner, const PodGroup& group);

}  // namespace platoon
