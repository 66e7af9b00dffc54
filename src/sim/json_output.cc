#include <nlohmann/json.hpp>

#include "sim/output.h"

namespace platoon {
namespace {

using Json = nlohmann::ordered_json;

Json entry_for(const PodRef& pod) {
  Json entry = {{"pod", pod.key()}};
  if (!pod.group.empty()) entry["group"] = pod.group;
  return entry;
}

Json to_json(const GpuUsage& usage) {
  return {{"gpus", usage.gpus.floor()},
          {"gpusAllocated", usage.allocated.is_whole() ? Json(usage.allocated.floor())
                                                       : Json(usage.allocated.as_double())},
          {"utilization", usage.utilization()},
          {"fragmentation", usage.fragmentation()},
          {"freeNodes", usage.free_nodes}};
}

}  // namespace

std::string to_json(const Simulation& simulation, const std::optional<Timing>& timing) {
  Json result = {{"placements", Json::array()},
                 {"preemptions", Json::array()},
                 {"moves", Json::array()},
                 {"pending", Json::array()},
                 {"before", to_json(simulation.before)},
                 {"after", to_json(simulation.after)}};
  for (const Placement& placement : simulation.placements) {
    Json entry = entry_for(placement.bind.pod);
    entry["node"] = placement.bind.node;
    if (!placement.gpus.empty()) entry["gpus"] = placement.gpus;
    for (const auto& [claim, grant] : placement.devices) {
      entry["devices"].push_back({{"claim", claim},
                                  {"request", grant.request},
                                  {"driver", grant.driver},
                                  {"pool", grant.pool},
                                  {"device", grant.device}});
    }
    if (!placement.bind.locality.empty()) entry["locality"] = placement.bind.locality;
    result["placements"].push_back(std::move(entry));
  }
  for (const Eviction& eviction : simulation.preemptions) {
    for (const Victim& victim : eviction.victims)
      result["preemptions"].push_back(
          {{"pod", victim.pod.key()}, {"node", victim.node}, {"for", eviction.beneficiary}});
  }
  for (const PodMove& move : simulation.moves) {
    result["moves"].push_back(
        {{"pod", move.pod.key()}, {"from", move.from}, {"to", move.to}, {"for", move.beneficiary}});
  }
  for (const Wait& wait : simulation.pending) {
    Json entry = entry_for(wait.pod);
    entry["reason"] = to_string(wait.status.reason);
    entry["message"] = wait.status.message;
    result["pending"].push_back(std::move(entry));
  }
  if (timing)
    result["seconds"] = {{"load", timing->load_seconds}, {"decide", timing->decide_seconds}};
  return result.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace platoon
