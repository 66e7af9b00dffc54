#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "harness/live_cluster.h"
#include "support/dice.h"

namespace platoon::test {

// Fills an API server with random devices, some of them in use, and makes random claims.
// It keeps clear of what kube-scheduler 1.34 does differently, which docs/devices.md lists.
class ClaimGenerator {
 public:
  using Json = nlohmann::json;
  static constexpr int kNodes = 6;

  ClaimGenerator(LiveCluster& cluster, int seed);
  ~ClaimGenerator();

  // Whether it needs consumable capacity.
  bool has_shares() const { return has_shares_; }
  // Returns its spec. `is_alone`: its pod has no other.
  Json add_claim(const std::string& name, bool is_alone);

 private:
  void add_slice(const std::string& name, Json spec, int devices, bool are_in_use);
  void add_pools(const std::string& node);
  void allocate(const Json& slice, const Json& device);
  Json device(const std::string& name, bool has_counters);
  Json choice(bool may_take_all);
  std::string claims_path() const;

  LiveCluster& cluster_;
  Dice dice_;
  bool has_shares_;
  bool has_counters_;
  int allocated_ = 0;
};

}  // namespace platoon::test
