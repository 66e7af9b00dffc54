#include "codec/convert_numa.h"

#include <algorithm>

#include "codec/convert.h"

namespace platoon {
namespace {

using NumaReport = api::NodeResourceTopology;

NumaPolicy policy_in(const NumaReport& report) {
  std::string_view policy;
  std::string_view scope;
  // The older form, such as "SingleNUMANodePodLevel".
  for (const std::string& both : report.topology_policies()) {
    if (both.starts_with("SingleNUMANode")) policy = "single-numa-node";
    if (both.starts_with("Restricted")) policy = "restricted";
    if (both.ends_with("PodLevel")) scope = "pod";
  }
  for (const NumaReport::Attribute& attribute : report.attributes()) {
    if (attribute.name() == "topologyManagerPolicy") policy = attribute.value();
    if (attribute.name() == "topologyManagerScope") scope = attribute.value();
  }
  return NumaPolicy::parse(policy, scope).value_or(NumaPolicy());
}

Resources amounts_in(const NumaReport::Zone& zone,
                     const api::Quantity& (NumaReport::Amounts::*field)() const) {
  Quantities quantities;
  for (const NumaReport::Amounts& amounts : zone.resources())
    quantities[amounts.name()] = parse_quantity((amounts.*field)().text()).value_or(0);
  return to_resources(quantities);
}

}  // namespace

NumaTopology to_numa_topology(const NumaReport& report) {
  std::vector<const NumaReport::Zone*> zones;
  for (const NumaReport::Zone& zone : report.zones()) {
    if (zone.type() == "Node") zones.push_back(&zone);
  }
  // "node-2" comes before "node-10".
  std::ranges::sort(zones, {}, [](const NumaReport::Zone* zone) {
    return std::pair(zone->name().size(), std::string_view(zone->name()));
  });
  NumaTopology topology{policy_in(report)};
  for (const NumaReport::Zone* zone : zones) {
    topology.zones.push_back({amounts_in(*zone, &NumaReport::Amounts::capacity),
                              amounts_in(*zone, &NumaReport::Amounts::allocatable),
                              amounts_in(*zone, &NumaReport::Amounts::available)});
  }
  return topology;
}

}  // namespace platoon
