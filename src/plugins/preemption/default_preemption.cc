#include "plugins/preemption/default_preemption.h"

#include "model/marks/reading.h"

namespace platoon {

bool DefaultPreemption::may_evict(const Pod& victim, bool is_own) const {
  return (is_own || args_.evicts_any_pod) && victim.priority < kSystemCritical &&
         !victim.belongs_to_node() && !opts_out_of_eviction(victim);
}

}  // namespace platoon
