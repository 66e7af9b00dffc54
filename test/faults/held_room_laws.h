#pragma once

// What the laws of reservation say of one scene, as far as that needs no forecast of when jobs end.
// Where they leave the engine a choice, a `may` holds and a `must` does not.

#include <map>

#include "sharing/witness.h"

namespace platoon::test {

// By node, the GPUs that one job has reserved.
using HeldGpus = std::map<int, int>;

// Law 1.
bool may_reserve(const Scene& scene, int job);
// Law 2: whether the holder has waited for a pod without a foreseeable end since that time.
bool waits_without_end(const Scene& scene, int holder, const HeldGpus& held, int64_t since);
// Law 3.
bool may_lend(const Scene& scene, int holder, int guest);
// Laws 1 and 5: whether the holder's room goes to the job.
bool may_yield(const Scene& scene, int holder, const Ruling& start);
bool must_yield(const Scene& scene, int holder, int job);
// Eviction law 5: such a job is first in line whatever its share and the budget.
bool may_be_outsized(const Scene& scene, int job);

}  // namespace platoon::test
