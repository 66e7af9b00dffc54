#include "model/resources.h"

#include <algorithm>

#include <fmt/core.h>

namespace platoon {

int64_t amount_of(const Resources& resources, std::string_view name) {
  const auto found = std::ranges::find(resources, name, &Resource::name);
  return found == resources.end() ? 0 : found->amount;
}

void set_amount(Resources& resources, std::string_view name, int64_t amount) {
  const auto place = std::ranges::lower_bound(resources, name, {}, &Resource::name);
  if (place != resources.end() && place->name == name) {
    place->amount = amount;
  } else {
    resources.insert(place, {std::string(name), amount});
  }
}

void set_amount(SharedResources& resources, std::string_view name, int64_t amount) {
  resources.edit([&](Resources& own) { set_amount(own, name, amount); });
}

GpuAmount claimed_gpus(const Resources& resources) {
  return std::min(GpuAmount::from_millis(amount_of(resources, kDeviceGpus)),
                  GpuAmount::whole(kMostGpusCounted));
}

void set_claimed_gpus(Resources& resources, GpuAmount gpus) {
  std::erase_if(resources, [](const Resource& resource) { return resource.name == kDeviceGpus; });
  if (gpus > 0) set_amount(resources, kDeviceGpus, gpus.millis());
}

void set_claimed_gpus(SharedResources& resources, GpuAmount gpus) {
  if (amount_of(resources, kDeviceGpus) != gpus.millis())
    resources.edit([&](Resources& own) { set_claimed_gpus(own, gpus); });
}

bool is_extended_resource(std::string_view name) {
  return name.find('/') != std::string_view::npos &&
         name.find("kubernetes.io/") == std::string_view::npos && !name.starts_with("requests.");
}

std::string format_amount(std::string_view name, int64_t amount) {
  if (name == kCpu) {
    return amount % 1000 == 0 ? std::to_string(amount / 1000) : fmt::format("{}m", amount);
  }
  std::string_view suffix;
  if (name == kMemory || name == kEphemeralStorage || name.starts_with("hugepages-")) {
    for (const std::string_view larger : {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}) {
      if (amount == 0 || amount % 1024 != 0) break;
      amount /= 1024;
      suffix = larger;
    }
  }
  return fmt::format("{}{}", amount, suffix);
}

std::vector<std::string> default_gpu_resources() {
  return {std::string(kNvidiaGpu), std::string(kAmdGpu),
          "gpu.intel.com/i915",    "gpu.intel.com/xe",
          "habana.ai/gaudi",       "google.com/tpu",
          "aws.amazon.com/neuron", "alpha.kubernetes.io/nvidia-gpu"};
}

GpuAmount whole_gpus(const Resources& resources, const std::vector<std::string>& gpu_resources) {
  int64_t gpus = 0;
  for (const Resource& resource : resources) {
    if (std::ranges::find(gpu_resources, resource.name) != gpu_resources.end())
      gpus += std::min(resource.amount, kMostGpusCounted);
  }
  return GpuAmount::whole(gpus);
}

int gpus_in(const Resources& resources, const std::vector<std::string>& gpu_resources) {
  return static_cast<int>(
      std::max(whole_gpus(resources, gpu_resources), claimed_gpus(resources)).ceil());
}

}  // namespace platoon
