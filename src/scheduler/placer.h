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

  // The same, but stated preferences come before compactness. It may miss a layout.
  bool place_as_wished(const Squad& squad);
  // Whether a failure may have missed a layout.
  bool hit_search_limit() const { return steps_ <= 0; }

 private:
  // About 50 ms of backtracking.
  static constexpr int64_t kSearchSteps = 100'000;

  bool place_under(const Squad& squad, DomainId within, LevelSet required);
  bool place_by_trial(const Squad& squad, std::span<const Role> roles, DomainId within,
                      LevelSet required);
  bool fill_best_node(const Squad& squad, std::span<const Role> roles, DomainId within,
                      LevelSet required);
  bool place_in_widest(const Squad& squad, std::span<const Role> roles, DomainId within,
                       LevelSet required);
  bool is_widest(DomainId id, DomainId within, LevelSet required) const;
  std::vector<std::vector<DomainId>> candidates(const Squad& squad, std::span<const Role> roles,
                                                DomainId within, LevelSet required) const;
  bool fill(const Squad& squad, std::span<const Role> roles, DomainId domain);
  bool fill_with_parts(const Squad& squad, DomainId domain);
  bool fill_with_roles(std::span<const Role> roles, DomainId domain);
  bool fill_with_role(const Role& role, DomainId domain);
  bool fill_entangled(const Squad& squad, std::span<const Role> roles, DomainId domain);
  void order_ranks(const Squad& squad, size_t mark);

  Trial& trial_;
  const DomainTree& tree_;
  int64_t steps_ = kSearchSteps;
  bool follows_wishes_ = false;
};

}  // namespace platoon
