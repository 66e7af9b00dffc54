#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "scheduler/squad.h"
#include "scheduler/trial.h"

namespace platoon {

// Seats a squad in a trial, all or none, as compactly as it can and with ranks in tree order.
class Placer {
 public:
  explicit Placer(Trial& trial) : trial_(trial), tree_(trial.tree()) {}

  bool place(const Squad& squad, DomainId within = kWholeCluster);

  // Whether a failure may have missed a layout.
  bool hit_search_limit() const { return steps_ <= 0; }

 private:
  // About 50 ms of backtracking.
  static constexpr int64_t kSearchSteps = 100'000;

  bool place_under(const Squad& squad, DomainId within, LevelSet required);
  bool place_by_trial(const Squad& squad, std::span<const Role> roles, DomainId within,
                      LevelSet required);
  std::vector<std::vector<DomainId>> candidates(const Squad& squad, std::span<const Role> roles,
                                                DomainId within, LevelSet required) const;
  bool fill(const Squad& squad, std::span<const Role> roles, DomainId domain);
  bool fill_with_parts(const Squad& squad, DomainId domain);
  bool fill_with_roles(std::span<const Role> roles, DomainId domain);
  bool fill_with_role(const Role& role, DomainId domain);
  size_t seat_shares(std::span<const Member> members, std::span<const Share> shares);
  void order_ranks(const Squad& squad, size_t mark);

  Trial& trial_;
  const DomainTree& tree_;
  int64_t steps_ = kSearchSteps;
};

}  // namespace platoon
