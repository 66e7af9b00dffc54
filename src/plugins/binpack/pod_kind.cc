#include "plugins/binpack/pod_kind.h"

#include <algorithm>

namespace platoon {
namespace {

// Far above any real pod, and low enough for sums over a mix not to overflow.
constexpr int64_t kMostGpusOfPod = 1 << 12;

// Calls visit(alternatives) for each request for GPUs in the pod's claims.
template <class Visit>
void for_each_gpu_request(const Pod& pod, DeviceLedger& ledger, Visit visit) {
  for (const DeviceClaimUse& use : pod.device_claims) {
    const DeviceLedger::Entry* entry = ledger.find(pod.ns + '/' + use.claim);
    if (entry == nullptr || !entry->object) continue;
    for (const auto& choices : entry->object->wish.requests) {
      if (!choices.empty() && ledger.inventory.query(choices[0]).least_gpus > 0) visit(choices);
    }
  }
}

}  // namespace

bool Reach::includes(const Node& node, Inventory& inventory) const {
  const auto is_offered = [&](const std::string& name) {
    return amount_of(node.allocatable, name) > 0;
  };
  if (!std::ranges::all_of(resources, is_offered) || !node.labels.contains_all(node_selector) ||
      (affinity && !affinity->matches(node.name, node.labels)) ||
      first_untolerated(tolerations, node.taints) != nullptr)
    return false;
  if (gpu_choices.empty()) return true;
  const std::vector<const PublishedDevice*> devices = inventory.devices_of(node);
  return std::ranges::any_of(gpu_choices, [&](const DeviceWish::Choice& choice) {
    const Inventory::Query& query = inventory.query(choice);
    return std::ranges::any_of(
        devices, [&](const PublishedDevice* device) { return inventory.matches(query, *device); });
  });
}

PodSize size_of(const Pod& pod, std::span<const std::string> gpu_resources, DeviceLedger& ledger) {
  const Resources& requests = pod.demand.requests;
  PodSize size{.cpu_millis = amount_of(requests, kCpu),
               .memory_bytes = amount_of(requests, kMemory)};
  for (const std::string& name : gpu_resources)
    size.gpus += std::min(amount_of(requests, name), kMostGpusOfPod);

  const GpuAmount claimed = std::min(claimed_gpus(requests), GpuAmount::whole(kMostGpusOfPod));
  if (claimed == 0) return size;
  int64_t devices = 0;
  for_each_gpu_request(pod, ledger, [&](const std::vector<DeviceWish::Choice>& choices) {
    devices += std::min(choices[0].count, kMostGpusOfPod);
  });
  const GpuAmount all = claimed + GpuAmount::whole(size.gpus);
  size.gpus += std::clamp(devices, claimed.ceil(), claimed.millis());
  size.millis_each = static_cast<int>(all.millis() / size.gpus);
  return size;
}

Reach reach_of(const Pod& pod, DeviceLedger& ledger) {
  Reach reach{.node_selector = pod.demand.node_selector,
              .affinity = pod.demand.required_node_affinity,
              .tolerations = pod.demand.tolerations};
  for (const Resource& request : pod.demand.requests) {
    if (is_extended_resource(request.name)) reach.resources.push_back(request.name);
  }
  for_each_gpu_request(pod, ledger, [&](const std::vector<DeviceWish::Choice>& choices) {
    if (!reach.gpu_choices.empty()) return;
    for (const DeviceWish::Choice& choice : choices)
      reach.gpu_choices.push_back(
          {.device_class = choice.device_class, .selectors = choice.selectors});
  });
  return reach;
}

}  // namespace platoon
