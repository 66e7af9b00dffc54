#include "replay/outages.h"

#include <algorithm>

#include "replay/arrivals.h"

namespace platoon {

std::vector<NodeOutage> outages_in(const Scenario& scenario, const FaultTrace& trace, int watched,
                                   uint64_t seed) {
  const std::vector<size_t> places = shuffled_indexes(
      std::max<size_t>(std::max(watched, trace.nodes), scenario.nodes.size()), seed);
  std::vector<NodeOutage> outages;
  std::vector<Time> down_at(trace.nodes);
  for (const FaultTrace::Change& change : trace.changes) {
    const size_t place = places[change.node];
    if (place >= scenario.nodes.size()) continue;
    Time& since = down_at[change.node];
    // The scheduler could not see an outage without length.
    since = std::max(scenario.begin + change.time, since + std::chrono::seconds(1));
    outages.push_back({since, scenario.nodes[place].name, change.is_down});
  }
  std::ranges::stable_sort(outages, {}, &NodeOutage::time);
  return outages;
}

}  // namespace platoon
