#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/workload.h"
#include "scheduler/plugin.h"

namespace platoon {

// The object that makes a gang's pods.
struct Owner {
  const Workload* workload = nullptr;  // Null if it is not known.
  std::string name;                    // "Job train".
};

Owner owner_of(const Pod& pod, const Members& members);

// Whether the pod's controller makes some members only once others have started.
bool is_staged(const Pod& pod, const Owner& owner);

// Placeholders for `count` more members, made from the owner's templates, or else copied from
// `existing`, which is sorted by rank.
std::vector<Pod> expected_members(std::span<const Pod* const> existing, const Owner& owner,
                                  int count);

}  // namespace platoon
