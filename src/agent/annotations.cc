#include "agent/annotations.h"

#include <nlohmann/json.hpp>

#include "codec/document.h"
#include "model/gpu_links.h"
#include "model/marks.h"
#include "model/text.h"

namespace platoon::agent {
namespace {

using Json = nlohmann::json;

// Whole GPUs, their slices and their replicas, but not the vendor's network devices.
bool is_gpu(const Inventory& inventory, const Device& device) {
  return device.resource.starts_with(inventory.resource) ||
         device.resource.starts_with("nvidia.com/mig-") || device.id.starts_with("GPU-") ||
         device.id.starts_with("MIG-");
}

tl::unexpected<Error> unknown(const Device& device) {
  return fail("the kubelet has a GPU " + quote_text(device.id) +
              " that the GPU tool does not show");
}

}  // namespace

Annotations link_annotations(const Inventory& inventory) {
  return {{std::string(marks::kGpuTopology), inventory.topology},
          {std::string(marks::kGpuPcieTopology), inventory.pcie_topology}};
}

Result<Annotations> numa_annotations(const std::string& path) {
  const Result<std::vector<DocValue>> documents = read_documents(path);
  if (!documents) return fail(documents.error());
  if (documents->empty() || documents->front().text_of("kind") != "KubeletConfiguration")
    return fail(input_name(path) + ": the file is no KubeletConfiguration");
  const std::string_view word = documents->front().text_of("topologyManagerPolicy");
  const std::optional<NumaPolicy> policy =
      NumaPolicy::parse(word, documents->front().text_of("topologyManagerScope"));
  if (!policy)
    return fail(input_name(path) + ": topologyManagerPolicy or topologyManagerScope is unknown");
  std::optional<std::string> value;
  if (policy->kind != NumaPolicy::Kind::kLenient)
    value = std::string(word) + (policy->is_pod_scope ? ",pod" : ",container");
  return Annotations{{std::string(marks::kGpuNumaPolicy), value}};
}

Annotations unknown_use() { return {{std::string(marks::kGpusInUse), std::nullopt}}; }

Result<Annotations> use_annotations(const Inventory& inventory, const DeviceUse& use) {
  GpuSet whole = 0;
  GpuSet in_any_form = 0;
  for (const Device& device : use.healthy) {
    if (!is_gpu(inventory, device)) continue;
    const std::optional<int> index = inventory.index_of(device.id);
    if (!index) return unknown(device);
    in_any_form |= GpuSet{1} << *index;
    if (device.resource == inventory.resource) whole |= GpuSet{1} << *index;
  }

  std::map<std::string, GpuSet> held;
  for (const Device& device : use.held) {
    if (!is_gpu(inventory, device)) continue;
    const std::optional<int> index = inventory.index_of(device.id);
    if (!index) return unknown(device);
    held[device.pod] |= GpuSet{1} << *index;
  }
  // No device plugin has these GPUs, as under a DRA driver, so the kubelet knows nothing of them.
  if (in_any_form == 0 && held.empty()) {
    return Annotations{{std::string(marks::kGpusInUse), std::nullopt},
                       {std::string(marks::kGpusUnhealthy), std::nullopt}};
  }
  Json in_use = Json::object();
  for (const auto& [pod, gpus] : held) in_use[pod] = indexes_of(gpus);

  // On a node that offers whole GPUs, a GPU that is cut into slices also counts as unavailable.
  const auto all = static_cast<GpuSet>((uint64_t{1} << inventory.count) - 1);
  const GpuSet never_free = all & ~(whole != 0 ? whole : in_any_form);
  return Annotations{
      {std::string(marks::kGpusInUse), in_use.dump(-1, ' ', false, Json::error_handler_t::replace)},
      {std::string(marks::kGpusUnhealthy),
       never_free == 0 ? std::nullopt : std::optional(Json(indexes_of(never_free)).dump())}};
}

}  // namespace platoon::agent
