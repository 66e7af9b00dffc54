#pragma once

// The node annotations on GPUs (model/marks.h), as a GpuReport.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/gpu_report.h"

namespace platoon {

// The texts, or nothing where a node lacks the annotation.
struct GpuAnnotations {
  std::optional<std::string_view> topology;       // marks::kGpuTopology
  std::optional<std::string_view> pcie_topology;  // marks::kGpuPcieTopology
  std::optional<std::string_view> in_use;         // marks::kGpusInUse
  std::optional<std::string_view> unhealthy;      // marks::kGpusUnhealthy
  std::optional<std::string_view> numa_policy;    // marks::kGpuNumaPolicy
};

struct GpuReading {
  GpuReport report;
  // One for each garbled annotation. Each names the annotation, the place and the cause, but not
  // the node.
  std::vector<std::string> warnings;
};

// Never fails: what a garbled annotation would have told counts as unknown. Equal printouts give
// the same GpuLinks object for as long as any report holds it. Thread-safe.
GpuReading read_gpu_report(const GpuAnnotations& annotations);

}  // namespace platoon
