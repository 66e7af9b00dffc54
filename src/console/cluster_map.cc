#include "console/cluster_map.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "model/gpu_links.h"
#include "replay/racks.h"
#include "sim/device_gpus.h"

namespace platoon::console {
namespace {

// The level of the network that comes next above the racks. Empty if there is none.
std::string block_label(const std::vector<Node>& nodes, const SchedulerOptions& options,
                        const std::string& rack) {
  const auto domains_of = [&](const std::string& key) {
    absl::flat_hash_set<std::string_view> values;
    for (const Node& node : nodes) {
      if (const auto value = node.labels.find(key)) values.insert(*value);
    }
    return values.size();
  };
  const size_t racks = domains_of(rack);
  std::string block;
  size_t most = 0;
  for (const std::string& key : network_labels(nodes, options)) {
    const size_t domains = domains_of(key);
    if (domains >= racks || domains <= most) continue;
    block = key;
    most = domains;
  }
  return block;
}

// The gravest state that a node is in, and why. Both are empty for a sound one.
std::pair<std::string, std::string> trouble_of(const Node& node) {
  const NodeHealth& health = node.health;
  const std::string& signal = health.signal.get();
  if (is_down(node)) return {"sick", "It is not ready"};
  if (health.is_excluded() && signal == NodeHealth::kMaintenance)
    return {"maintenance", "It is closed for maintenance"};
  if (health.is_excluded()) return {"sick", "It is excluded for " + signal};
  if (node.unschedulable) return {"cordoned", "It is cordoned"};
  if (health.closes_at) return {"closing", "It closes for maintenance"};
  if (health.action == HealthAction::kAvoid) return {"avoided", "It is avoided for " + signal};
  if (health.risk > 0) return {"avoided", "It has had faults of late"};
  return {};
}

}  // namespace

void add_map(const Moment& moment, const JobSurvey& survey, Json& cluster) {
  const SchedulerOptions options = moment.options();
  const auto gpus = [&](const Resources& all) { return gpus_in(all, options.gpu_resources); };
  const std::string rack = rack_label(survey.nodes, options);
  const std::string block = block_label(survey.nodes, options, rack);
  cluster["gpuResources"] = options.gpu_resources;

  Json& nodes = cluster["nodes"];
  absl::flat_hash_map<std::string_view, size_t> places;
  for (const Node& node : survey.nodes) {
    places[node.name] = nodes.size();
    const auto [state, why] = trouble_of(node);
    Json& one = nodes.emplace_back();
    one["name"] = node.name;
    one["block"] = node.labels.find(block).value_or("");
    one["rack"] = node.labels.find(rack).value_or("");
    one["model"] = node.gpu_model;
    one["gpus"] = gpus(node.allocatable);
    one["state"] = state;
    one["why"] = why;
    one["closesAt"] = json_of(node.health.closes_at);
    one["seats"] = Json::array();
  }

  Snapshot counted = moment.snapshot;
  state_device_gpus(counted, options);
  absl::flat_hash_map<std::string_view, int> waiting_gpus;
  for (size_t job = 0; job < survey.jobs.size(); ++job) {
    for (const size_t index : survey.jobs[job].pods) {
      const Pod& pod = counted.pods[index];
      const int count = gpus(pod.demand.requests);
      const auto place = places.find(pod.node_name);
      if (place == places.end()) {
        waiting_gpus[pod.uid] = count;
      } else if (count > 0) {
        const GpuSet known = survey.nodes[place->second].gpus.held_by(pod.key());
        nodes[place->second]["seats"].push_back({job, count, indexes_of(known)});
      }
    }
  }

  for (const EngineMemory::Hold& hold : survey.holds) {
    Json seats = Json::array();
    for (const EngineMemory::Seat& seat : hold.seats) {
      Resources requests;
      for (const auto& [name, amount] : seat.requests) set_amount(requests, name, amount);
      if (const auto place = places.find(seat.node); place != places.end())
        seats.push_back(
            {place->second, requests.empty() ? waiting_gpus[seat.pod] : gpus(requests)});
    }
    cluster["holds"].push_back({{"kind", hold.kind}, {"job", hold.job}, {"seats", seats}});
  }
}

}  // namespace platoon::console
