#include "plugins/preemption/default_preemption.h"

#include "model/marks.h"

namespace platoon {
namespace {

// Volcano takes anything but true for false.
bool opts_out(const Pod& pod) {
  constexpr std::string_view kVolcano = "volcano.sh/preemptable";
  const std::string_view preemptable =
      pod.annotations.find(kVolcano).value_or(pod.labels.find(kVolcano).value_or("true"));
  return pod.annotations.find(marks::kDoNotPreempt) == "true" ||
         (preemptable != "true" && preemptable != "True" && preemptable != "1") ||
         pod.labels.find("kai.scheduler/preemptibility") == "non-preemptible";
}

}  // namespace

bool DefaultPreemption::may_evict(const Pod& victim, bool is_own) const {
  return (is_own || args_.evicts_any_pod) && victim.priority < kSystemCritical &&
         !victim.belongs_to_node() && !opts_out(victim);
}

}  // namespace platoon
