#pragma once

#include <functional>
#include <string>

namespace platoon::test {

// Text in the form of `nvidia-smi topo -m`, for made-up machines.
std::string printout(int gpus, const std::function<std::string(int, int)>& link);

// Eight GPUs. `inner` joins those of a group, and the rest cross sockets.
std::string grouped_printout(int group_size, const std::string& inner);
// Two sockets of two PCIe switches of two GPUs.
std::string pcie_printout();
// The same with an NVLink bridge on each pair.
std::string bridged_printout();
// The same with the NVLink mesh of a DGX-1.
std::string cube_mesh_printout();

}  // namespace platoon::test
