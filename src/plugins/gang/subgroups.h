#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// Adds the roles, subgroups and topology that a group object states to `whole`, which has its
// members.
void add_subgroups(const PodGroup& group, const Members& members, GangSpec& whole);

// One whose parents do not lead to the gang, or null.
const SubGroup* stray_subgroup(const PodGroup& group);

// The node label that a level of KAI's Topology `topology` stands for.
std::string label_key_of(const std::string& level, std::string_view topology,
                         const Members& members);

}  // namespace platoon
