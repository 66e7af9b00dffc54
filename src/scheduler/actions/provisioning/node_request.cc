#include "scheduler/actions/provisioning/node_request.h"

#include <absl/strings/str_cat.h>

#include "scheduler/queue/quota.h"

namespace platoon {
namespace {

constexpr size_t kMostPodSets = 32;

bool waits_for_other_request(const Pod& pod) {
  const auto request = pod.annotations.find(kConsumesRequest);
  return (request && !request->starts_with(kRequestPrefix)) ||
         pod.annotations.contains("cluster-autoscaler.kubernetes.io/consume-provisioning-request");
}

}  // namespace

std::optional<NodeRequest> node_request_for(const Cluster& cluster, const Group& gang) {
  NodeRequest request{.ns = gang.ns, .gang = gang.membership->name};
  for (const Queue* queue = gang.queue; queue != nullptr; queue = queue->parent) {
    if (queue->spec.nodes) request.pools.push_back(*queue->spec.nodes);
  }
  Labels domain;
  for (const std::string& key : gang.admission.whole.topology.required) {
    if (gang.placed.empty()) {
      request.shared_labels.push_back(key);
    } else if (const auto value = cluster.state(gang.placed[0]->node).node().labels.find(key)) {
      domain = domain.with(key, *value);
    }
  }
  std::vector<const TrackedPod*> firsts;
  for (const Pod* pod : next_pods(gang)) {
    if (pod->is_placeholder || waits_for_other_request(*pod)) return std::nullopt;
    request.pods[pod->uid] = pod->name;
    const size_t set =
        std::ranges::find(firsts, tracked(*pod).evaluator, &TrackedPod::evaluator) - firsts.begin();
    if (set == kMostPodSets) return std::nullopt;
    if (set == firsts.size()) {
      firsts.push_back(&tracked(*pod));
      Labels selector = pod->demand.node_selector;
      for (const auto& [key, value] : domain.entries()) selector = selector.with(key, value);
      request.sets.push_back({pod->name, 0, std::move(selector)});
    }
    ++request.sets[set].count;
  }
  request.id = gang.key;
  for (size_t set = 0; set < firsts.size(); ++set) {
    absl::StrAppend(&request.id, " ", request.sets[set].count, "x");
    for (const Resource& resource : firsts[set]->demand.requests)
      absl::StrAppend(&request.id, resource.name, "=", resource.amount, ",");
  }
  return request;
}

}  // namespace platoon
