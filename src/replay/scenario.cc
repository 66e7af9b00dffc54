#include "replay/scenario.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/marks.h"

namespace platoon {

Pod pod_of(const Scenario& scenario, int member, int restarts) {
  const JobMember& own = scenario.members[member];
  const ScenarioJob& job = scenario.jobs[own.job];
  Pod pod = *own.pod;
  if (pod.uid.empty()) {
    // Names in a trace need not be unique. These also keep jobs of one second in the file's order.
    const std::string owner = fmt::format("j{:08}", own.job);
    pod.uid = pod.name = fmt::format("{}-{:05}", owner, member - job.first_member);
    pod.controller = {"Job", owner, owner};
    pod.created = job.submit;
    if (job.members > 1) pod.annotations = {{marks::kMinMembers, std::to_string(job.minimum)}};
  }
  if (restarts > 0) {
    pod.uid += fmt::format("+{}", restarts);
    pod.terminating = false;
    pod.checkpoint = pod.evict_at = Time::min();
    pod.forget_made_claims();
  }
  if (job.declared_runtime) pod.runtime = job.declared_runtime;
  return pod;
}

void declare_runtimes(Scenario& scenario, double factor) {
  for (ScenarioJob& job : scenario.jobs) {
    Duration longest{};
    for (int i = 0; i < job.members; ++i) {
      longest = std::max(longest,
                         scenario.members[job.first_member + i].duration.value_or(Duration::max()));
    }
    if (longest != Duration::max())
      job.declared_runtime = std::max(std::chrono::ceil<Duration>(longest * factor), Duration(1));
  }
}

}  // namespace platoon
