#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/gpu_report.h"
#include "model/result.h"

namespace platoon {

inline constexpr int kMaxGpus = 32;

// A path over PCIe, worst first, in nvidia-smi's terms.
enum class Pcie : uint8_t { kSys, kNode, kPhb, kPxb, kPix };

// The best path between two GPUs. A better link compares greater.
struct Link {
  int lanes = 0;  // NVLink or xGMI lanes.
  Pcie pcie = Pcie::kSys;

  auto operator<=>(const Link&) const = default;
};

enum class GpuVendor { kNvidia, kAmd };

// How the GPUs of one machine are wired.
class GpuLinks {
 public:
  struct Pair {
    int lanes = 0;
    // A printout hides the PCIe path behind NVLink, so it may only be known to lie in a range.
    Pcie least = Pcie::kSys;
    Pcie most = Pcie::kPix;
  };
  struct Gpu {
    std::string numa;  // Equal for the GPUs of one NUMA node; empty if unknown.
    Pcie nearest_nic = Pcie::kSys;
  };

  GpuLinks(GpuVendor vendor, int count)
      : vendor_(vendor), gpus_(count), pairs_(static_cast<size_t>(count) * count) {}

  GpuVendor vendor() const { return vendor_; }
  int count() const { return static_cast<int>(gpus_.size()); }
  GpuSet all() const { return static_cast<GpuSet>((uint64_t{1} << count()) - 1); }

  const Gpu& gpu(int index) const { return gpus_[index]; }
  Gpu& gpu(int index) { return gpus_[index]; }
  // The GPUs of each NUMA node, in the order of the nodes. None if that of any GPU is unknown.
  std::vector<GpuSet> numa_nodes() const;
  const Pair& pair(int a, int b) const { return pairs_[a * count() + b]; }
  void set_pair(int a, int b, Pair pair) {
    pairs_[a * count() + b] = pairs_[b * count() + a] = pair;
  }
  Link link(int a, int b) const {
    const Pair& both = pair(a, b);
    return {both.lanes, both.lanes > 0 ? Pcie::kPix : both.least};
  }

  // "NV2", "xGMI", "PIX" and so on.
  std::string name_of(Link link) const;

  // Takes the PCIe paths from a printout of `nvidia-smi topo -mp` of the same machine.
  Result<void> add_pcie_view(const GpuLinks& view);

 private:
  GpuVendor vendor_;
  std::vector<Gpu> gpus_;
  std::vector<Pair> pairs_;
};

// Reads what `nvidia-smi topo -m` or `-mp`, `rocm-smi --showtopo` or `amd-smi topology` prints.
// The error names the line.
Result<GpuLinks> parse_gpu_links(std::string_view printout);

// The GPU indexes in `set`, ascending.
std::vector<int> indexes_of(GpuSet set);

}  // namespace platoon
