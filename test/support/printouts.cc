#include "support/printouts.h"

#include <array>

namespace platoon::test {
namespace {

std::string pcie_path(int a, int b) {
  return a / 2 == b / 2 ? "PIX" : a / 4 == b / 4 ? "PHB" : "SYS";
}

}  // namespace

std::string printout(int gpus, const std::function<std::string(int, int)>& link) {
  std::string text;
  for (int a = 0; a < gpus; ++a) text += "\tGPU" + std::to_string(a);
  text += "\tCPU Affinity\tNUMA Affinity\n";
  for (int a = 0; a < gpus; ++a) {
    text += "GPU" + std::to_string(a);
    for (int b = 0; b < gpus; ++b) text += '\t' + (a == b ? " X " : link(a, b));
    text += a < (gpus + 1) / 2 ? "\t0-31\t0\n" : "\t32-63\t1\n";
  }
  return text;
}

std::string grouped_printout(int group_size, const std::string& inner) {
  return printout(8,
                  [&](int a, int b) { return a / group_size == b / group_size ? inner : "SYS"; });
}

std::string pcie_printout() { return printout(8, pcie_path); }

std::string bridged_printout() {
  return printout(8, [](int a, int b) { return a / 2 == b / 2 ? "NV12" : pcie_path(a, b); });
}

std::string cube_mesh_printout() {
  constexpr std::array<const char*, 8> kLanes = {"01122000", "10210200", "12020010", "21200001",
                                                 "20000112", "02001021", "00101202", "00012120"};
  return printout(8, [&](int a, int b) {
    return kLanes[a][b] == '0' ? pcie_path(a, b) : std::string("NV") + kLanes[a][b];
  });
}

}  // namespace platoon::test
