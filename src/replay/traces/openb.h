#pragma once

// The node and pod lists of Alibaba's cluster-trace-gpu-v2023, known as openb.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/time.h"
#include "replay/traces/csv_table.h"

namespace platoon {

struct OpenbNode {
  std::string name;
  int64_t cpu_milli = 0;
  int64_t memory_mib = 0;
  int gpus = 0;
  std::string model;
};

struct OpenbPod {
  std::string name;
  int64_t cpu_milli = 0;
  int64_t memory_mib = 0;
  int num_gpu = 0;
  int gpu_milli = 0;                  // Thousandths of each of its GPUs.
  std::vector<std::string> gpu_spec;  // The models that it accepts, as listed; none means any.
  // From the start of the trace. Some lists have no times, and some pods were never scheduled.
  std::optional<Duration> created;
  std::optional<Duration> scheduled;
  std::optional<Duration> deleted;
};

CsvFormat openb_node_format();
CsvFormat openb_pod_format();

// `table` is of the matching format. The order is the file's.
[[nodiscard]] Result<std::vector<OpenbNode>> read_openb_nodes(const CsvTable& table);
[[nodiscard]] Result<std::vector<OpenbPod>> read_openb_pods(const CsvTable& table);

}  // namespace platoon
