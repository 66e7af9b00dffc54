#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// Which pods may be victims. The engine chooses among them.
class DefaultPreemption final : public PreemptionPlugin {
 public:
  struct Args {
    Duration min_runtime{};
    bool evicts_any_pod = false;  // Also those of other schedulers.
  };

  explicit DefaultPreemption(Args args) : args_(args) {}

  bool may_evict(const Pod& victim, bool is_own) const override;
  Duration min_runtime() const override { return args_.min_runtime; }

 private:
  Args args_;
};

}  // namespace platoon
