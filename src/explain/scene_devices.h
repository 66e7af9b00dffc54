#pragma once

// What becomes of slices and claims when a trial adds nodes or ends pods.

#include <set>
#include <string>

#include "snapshot/snapshot.h"

namespace platoon {

// Gives the node `model + suffix` the devices that `model` has to itself, for each suffix.
void copy_slices(Snapshot& snapshot, const std::string& model,
                 const std::vector<std::string>& suffixes);
// As the controller does once these pods are gone.
void free_claims(Snapshot& snapshot, const std::set<std::string>& uids);

}  // namespace platoon
