#pragma once

#include <memory>
#include <string>

#include "scheduler/gpu_usage.h"

namespace platoon {

// The daemon's Prometheus metrics. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  std::string text() const;

  void set_leading(const std::string& lease, bool is_leading);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace platoon
