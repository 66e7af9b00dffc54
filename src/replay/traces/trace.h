#pragma once

// Lists of jobs: platoon's own CSV, Microsoft's ITP and Philly, and Alibaba's openb.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/result.h"
#include "model/time.h"

namespace platoon {

struct TraceJob {
  std::string name;
  Duration submit{};  // As in the file. Where that has dates: since the first of them.
  Duration duration{};
  // 0 where the trace gives only the job's total of GPUs. Otherwise resources are per member.
  int members = 0;
  int gpus = 0;
  int64_t cpu_millis = 0;
  int64_t memory_bytes = 0;
  int32_t priority = 0;
  std::string queue;
  std::optional<Duration> expected_runtime;
  std::vector<std::string> gpu_models;  // None means any.
  std::string user;
  int row = 0;  // In the file.
};

struct Trace {
  std::vector<TraceJob> jobs;  // In the order of the file.
  std::vector<std::string> warnings;
  std::string file;  // For messages.
};

// The header says which format it is. Every error is bad input, and names the file, row and cause.
[[nodiscard]] Result<Trace> read_trace(const std::string& path);

}  // namespace platoon
