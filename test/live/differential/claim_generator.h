#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "harness/live_cluster.h"
#include "support/dice.h"

namespace platoon::test {

// Fills an API server with random devices, some of them in use, and makes random claims.
class ClaimGenerator {
 public:
  using Json = nlohmann::json;
  static constexpr int kNodes = 6;

  ClaimGenerator(LiveCluster& cluster, int seed);
  ~ClaimGenerator();

  // Whether it needs consumable capacity. With that on, kube-scheduler 1.34 checks the wrong
  // device, or crashes, unless each is alone in its slice and each request takes one; so then they
  // do.
  bool has_shares() const { return has_shares_; }
  // Returns its spec.
  Json add_claim(const std::string& name);

 private:
  void add_slice(const std::string& name, Json spec, int devices, bool are_in_use);
  void add_pools(const std::string& node);
  void allocate(const Json& slice, const Json& device);
  Json device(const std::string& name, bool has_counters);
  Json choice();
  std::string claims_path() const;

  LiveCluster& cluster_;
  Dice dice_;
  bool has_shares_;
  int allocated_ = 0;
};

}  // namespace platoon::test
