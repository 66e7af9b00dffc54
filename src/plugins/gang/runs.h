#pragma once

// Which pods belong to a gang's present run, and to its present revision.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "plugins/gang/owners.h"

namespace platoon {

// The finished pods of an earlier run under the same name must not let a new one start short.
std::vector<const Pod*> succeeded_in_this_run(const Members& members,
                                              std::span<const Pod* const> live);

// By the name of a Job, how many of its pods have ended for good and are gone. `pods` are the
// gang's, and `roles` those of its JobSet, whose Jobs may have no pod left.
using Collected = std::map<std::string, int>;
Collected collected_members(const Members& members, std::span<const Pod* const> pods,
                            const Owner& owner, std::span<const Workload::Role* const> roles);
// Lowers the minimums of the subgroups that those pods were in.
void credit_subgroups(const Collected& collected, GangSpec& spec);

// During a rolling update, only the new pods' marks say what the gang is to be.
std::vector<const Pod*> of_newest_revision(std::span<const Pod* const> pods);
// Whether a waiting member is of another revision than a placed one of the same controller.
bool is_updating(const Members& members);

}  // namespace platoon
