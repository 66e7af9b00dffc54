#pragma once

// What a pod's labels and annotations say, in platoon's words or in another scheduler's.

#include <string>
#include <string_view>
#include <vector>

#include "model/pod.h"

namespace platoon {

// Sets the fields that follow from marks. One that is misspelled, or cannot be honoured, makes the
// pod unsupported.
void read_marks(Pod& pod);
// A sentence for each of platoon's marks that is ignored.
std::vector<std::string> mark_warnings(const Pod& pod);

// Whether a label or an annotation of a workload or a group counts for its pods too.
bool is_inherited(std::string_view key);
// Adds the marks that the pod lacks.
void inherit(Pod& pod, const Lineage& owner);
// Undoes every inherit().
void disinherit(Pod& pod);

// Whether a mark says that the pod must never be evicted.
bool opts_out_of_eviction(const Pod& pod);
// For how long after its start its marks keep it from being evicted for a job of this priority.
Duration sheltered_for(const Pod& pod, int32_t priority);
// For how long its marks keep it from evicting others.
Duration preemption_delay(const Pod& pod);
// How long a warning it wants before an eviction.
Duration eviction_notice(const Pod& pod);
// For how many more members its gang wants room at hand.
int spares_of(const Pod& pod);

// KAI never evicts a job of this priority or above, unless it is marked preemptible.
inline constexpr int32_t kKaiProtectedPriority = 100;

}  // namespace platoon
