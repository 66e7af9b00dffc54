#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/gpu_amount.h"
#include "model/shared.h"

namespace platoon {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kPods = "pods";
inline constexpr std::string_view kEphemeralStorage = "ephemeral-storage";
inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";
inline constexpr std::string_view kAmdGpu = "amd.com/gpu";
// The name under which claimed_gpus() are kept among other resources. No object states it.
inline constexpr std::string_view kDeviceGpus = "platoon.sched/gpu-millis";

// An amount as the scheduler counts it: millicores for cpu, whole units for all else.
struct Resource {
  std::string name;
  int64_t amount = 0;

  auto operator<=>(const Resource&) const = default;
};

// Sorted by name, each name once, no amount negative.
using Resources = std::vector<Resource>;
using SharedResources = SharedList<Resource>;

// 0 if absent.
int64_t amount_of(const Resources& resources, std::string_view name);
void set_amount(Resources& resources, std::string_view name, int64_t amount);
void set_amount(SharedResources& resources, std::string_view name, int64_t amount);

// The GPUs that a pod gets through resource claims, or that a node offers to them.
GpuAmount claimed_gpus(const Resources& resources);
void set_claimed_gpus(Resources& resources, GpuAmount gpus);
void set_claimed_gpus(SharedResources& resources, GpuAmount gpus);

// A resource of a device plugin or an operator, such as nvidia.com/gpu.
bool is_extended_resource(std::string_view name);

// As Kubernetes writes it: "10250m", "64", "200Mi".
std::string format_amount(std::string_view name, int64_t amount);

// The resources of which one unit is one whole accelerator, unless the configuration says
// otherwise.
std::vector<std::string> default_gpu_resources();
// Of one resource, no more units count as GPUs. It keeps sums over absurd requests from
// overflowing.
inline constexpr int64_t kMostGpusCounted = 1 << 20;
// The sum over those of `resources` that are named in `gpu_resources`.
GpuAmount whole_gpus(const Resources& resources, const std::vector<std::string>& gpu_resources);
// For reports, of a node or a pod. A share counts as a whole GPU, and a device that a class serves
// under one of these names counts once.
int gpus_in(const Resources& resources, const std::vector<std::string>& gpu_resources);

}  // namespace platoon
