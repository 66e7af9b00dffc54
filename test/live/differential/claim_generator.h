#pragma once

#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "harness/live_cluster.h"
#include "live/differential/release.h"
#include "support/dice.h"

namespace platoon::test {

// Fills an API server with random devices, some of them in use, and makes random claims.
// docs/devices.md lists what kube-scheduler 1.34 does differently. That gets leeway if it errs in
// one direction, and is left out if it errs in both.
class ClaimGenerator {
 public:
  using Json = nlohmann::json;
  static constexpr int kNodes = 6;

  ClaimGenerator(LiveCluster& cluster, int seed, bool has_gates);
  ~ClaimGenerator();

  // Whether it needs consumable capacity.
  bool has_shares() const { return has_shares_; }
  // Returns its spec. `is_alone`: its pod has no other.
  Json add_claim(const std::string& name, bool is_alone, Leeway& leeway);
  // What a container asks of a class, if anything.
  Json limits(Leeway& leeway);
  bool has_plugin(const std::string& node) const { return with_plugin_.contains(node); }
  bool lacks_slice(const std::string& node) const { return lacking_.contains(node); }

 private:
  void add_slice(const std::string& name, Json spec, int devices, bool are_in_use);
  void add_pools(const std::string& node);
  void allocate(const Json& slice, const Json& device);
  Json device(const std::string& name, bool has_counters);
  Json choice(bool may_take_all);
  std::string claims_path() const;

  LiveCluster& cluster_;
  Dice dice_;
  bool has_gates_;
  bool has_shares_;
  bool has_counters_;
  std::set<std::string> with_plugin_;
  std::set<std::string> lacking_;
  int allocated_ = 0;
};

}  // namespace platoon::test
