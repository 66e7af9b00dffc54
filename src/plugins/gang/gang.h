#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// Reads the marks that make pods a gang, and says how many of them must start together.
// A gang that is not complete is never tried, so it holds nothing while it waits.
class Gang final : public GroupPlugin {
 public:
  std::optional<Membership> membership(const Pod& pod) const override;
  Admission admit(const Members& members) const override;
  std::vector<Pod> foresee(const Members& members) const override;
};

}  // namespace platoon
