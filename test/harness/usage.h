#pragma once

// What a running process has used, by the kernel's count.

#include <ctime>
#include <fstream>

#include "harness/process.h"

namespace platoon::test {

inline double cpu_seconds(const Process& process) {
  clockid_t clock = 0;
  timespec used{};
  clock_getcpuclockid(process.pid(), &clock);
  clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

// In bytes; 0 once it has ended.
inline double memory_figure(const Process& process, std::string_view name) {
  std::ifstream status("/proc/" + std::to_string(process.pid()) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name)) return 1024 * std::stod(line.substr(name.size()));
  }
  return 0;
}

inline double peak_memory(const Process& process) { return memory_figure(process, "VmHWM:"); }
inline double resident_memory(const Process& process) { return memory_figure(process, "VmRSS:"); }

}  // namespace platoon::test
