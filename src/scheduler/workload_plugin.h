#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// Follows the pods that run, whoever placed them, and those that wait for platoon. Unlike a
// ReservePlugin it sees no tentative placements and no placeholders.
class WorkloadPlugin : public virtual Plugin {
 public:
  // A pod that changes goes and comes again. It keeps its address in between.
  virtual void pod_comes(const Pod& pod) = 0;
  virtual void pod_goes(const Pod& pod) = 0;
};

}  // namespace platoon
