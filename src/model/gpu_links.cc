#include "model/gpu_links.h"

#include <array>
#include <bit>

#include <fmt/core.h>
#include <cstdlib>
#include <map>

namespace platoon {

std::vector<GpuSet> GpuLinks::numa_nodes() const {
  std::map<std::pair<int64_t, std::string_view>, GpuSet> by_name;
  for (int index = 0; index < count(); ++index) {
    const std::string& numa = gpu(index).numa;
    if (numa.empty()) return {};
    by_name[{std::strtoll(numa.c_str(), nullptr, 10), numa}] |= GpuSet{1} << index;
  }
  std::vector<GpuSet> nodes;
  nodes.reserve(by_name.size());
  for (const auto& [name, gpus] : by_name) nodes.push_back(gpus);
  return nodes;
}

std::string GpuLinks::name_of(Link link) const {
  if (vendor_ == GpuVendor::kAmd) return link.lanes > 0 ? "xGMI" : "PCIe";
  constexpr std::array kNames = {"SYS", "NODE", "PHB", "PXB", "PIX"};
  return link.lanes > 0 ? fmt::format("NV{}", link.lanes) : kNames[static_cast<size_t>(link.pcie)];
}

Result<void> GpuLinks::add_pcie_view(const GpuLinks& view) {
  if (view.count() != count()) {
    return fail(fmt::format("it shows {} GPUs, and the main printout {}", view.count(), count()));
  }
  std::vector<Pair> merged = pairs_;
  for (int a = 0; a < count(); ++a) {
    for (int b = 0; b < count(); ++b) {
      if (a == b) continue;
      const Pair& theirs = view.pair(a, b);
      if (theirs.lanes > 0) return fail(fmt::format("GPU{} to GPU{} is not a PCIe path", a, b));
      Pair& ours = merged[a * count() + b];
      if (ours.lanes > 0) ours = {ours.lanes, theirs.least, theirs.least};
    }
  }
  pairs_ = std::move(merged);
  return {};
}

std::vector<int> indexes_of(GpuSet set) {
  std::vector<int> indexes;
  for (; set != 0; set &= set - 1) indexes.push_back(std::countr_zero(set));
  return indexes;
}

}  // namespace platoon
