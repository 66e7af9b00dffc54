#pragma once

#include <map>

#include "sharing/shares.h"

namespace platoon::test {

// Law 5's clock: since when each queue has had an entitled job waiting.
class PatienceClock {
 public:
  // Call it after each cycle of one engine.
  void observe(const Scene& scene);
  // Whether the job may carry out an outsized plan.
  bool has_run_out(const Scene& scene, int job) const;

 private:
  std::optional<int64_t> since(const Scene& scene, const Shares& shares, int queue) const;

  bool is_new_ = true;
  std::map<int, int64_t> since_;
};

}  // namespace platoon::test
