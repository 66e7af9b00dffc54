#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "model/result.h"

namespace platoon::agent {

// The GPUs of this machine, as the vendor's tool shows them now.
struct Inventory {
  std::string resource;  // The resource name of a whole GPU.
  int count = 0;
  std::string topology;
  std::optional<std::string> pcie_topology;
  std::map<std::string, int> indexes;  // By lower-case UUID or PCI address; slices by their GPU's.

  // The GPU behind a device plugin's id, which may name a slice or a replica of it.
  std::optional<int> index_of(std::string id) const;
};

struct Tools {
  std::string nvidia_smi = "nvidia-smi";
  std::string amd_smi = "amd-smi";
  std::string rocm_smi = "rocm-smi";
  std::chrono::milliseconds limit = std::chrono::seconds(20);
};

// Tries each vendor's tool, and uses the first that answers.
Result<Inventory> read_inventory(const Tools& tools, const std::stop_token& stop);

}  // namespace platoon::agent
