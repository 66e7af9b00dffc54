#pragma once

#include "scheduler/plugin.h"

namespace platoon {

// Finds the pods that are a gang, by their marks or their owners, and says how many of them must
// start together. A gang that is not complete is never tried, so it holds nothing while it waits.
class Gang final : public GroupPlugin {
 public:
  std::optional<Membership> membership(const Pod& pod) const override;
  std::optional<Membership> adopt(Pod& pod, const ObjectLookup& objects) const override;
  Admission admit(const Members& members) const override;
  std::vector<Pod> foresee(const Members& members) const override;
};

}  // namespace platoon
