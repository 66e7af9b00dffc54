#pragma once

#include <vector>

#include "plugins/gang/gang_facts.h"

namespace platoon {

// Fills in `admission.whole`, and sets `admission.wait` if the marks make no tree. Returns the
// objects of the groups that are linked into the gang.
std::vector<const PodGroup*> build_tree(const Members& members, const GangFacts& facts,
                                        Admission& admission);

}  // namespace platoon
