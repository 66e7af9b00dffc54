#include "plugins/topology/quality.h"

#include <array>
#include <bit>

namespace platoon {
namespace {

// The classes lie further apart than NUMA (1) and NIC distance (2) together can make up.
int score_of(Link link) {
  constexpr std::array kByPcie = {0, 13, 26, 39, 44};
  if (link.lanes == 0) return kByPcie[static_cast<size_t>(link.pcie)];
  if (link.lanes <= 2) return 45 + 13 * link.lanes;
  return 79 + std::min(link.lanes, 18);
}

int score_of_nic(Pcie path) {
  if (path >= Pcie::kPxb) return 2;
  return path == Pcie::kSys ? 0 : 1;
}

}  // namespace

Quality quality_of(const GpuLinks& links, GpuSet set) {
  Quality quality;
  if (std::popcount(set) < 2) return quality;
  const std::string& numa = links.gpu(std::countr_zero(set)).numa;
  bool is_one_numa = !numa.empty();
  Pcie nic = Pcie::kPix;
  for (GpuSet left = set; left != 0; left &= left - 1) {
    const int a = std::countr_zero(left);
    is_one_numa = is_one_numa && links.gpu(a).numa == numa;
    nic = std::min(nic, links.gpu(a).nearest_nic);
    for (GpuSet others = left & (left - 1); others != 0; others &= others - 1) {
      quality.weakest = std::min(quality.weakest, links.link(a, std::countr_zero(others)));
    }
  }
  quality.score = score_of(quality.weakest) + (is_one_numa ? 1 : 0) + score_of_nic(nic);
  return quality;
}

bool meets(Link link, RequiredLink required) {
  if (required == RequiredLink::kAny || link.lanes > 0) return true;
  return required == RequiredLink::kPcieSwitch && link.pcie >= Pcie::kPxb;
}

int largest_group(const GpuLinks& links, GpuSet set, RequiredLink required) {
  int largest = 0;
  while (std::popcount(set) > largest) {
    const int first = std::countr_zero(set);
    set &= set - 1;
    GpuSet linked = 0;
    for (const int other : indexes_of(set)) {
      if (meets(links.link(first, other), required)) linked |= GpuSet{1} << other;
    }
    largest = std::max(largest, 1 + largest_group(links, linked, required));
  }
  return largest;
}

}  // namespace platoon
