#pragma once

#include <map>
#include <string>
#include <vector>

#include "live/observation.h"
#include "scheduler/plan.h"
#include "support/dice.h"

namespace platoon::test {

// The resource claims of a MadeUpCluster, and their controller. Each pod has one of its own.
class MadeUpClaims {
 public:
  explicit MadeUpClaims(std::vector<Observation>& log) : log_(log) {}

  static ObjectChange device_class();
  static ObjectChange slice_of(const std::string& node, int gpus);

  void make_for(Pod& pod, int gpus);
  // Returns the HTTP status.
  int carry_out(const ClaimWrite& write);
  // Deletes some claims of the pods that are gone.
  void collect(const std::map<std::string, Pod>& pods, Dice& dice);
  std::vector<Observation> list() const;

  size_t size() const { return claims_.size(); }
  bool is_allocated(const Pod& pod) const { return claim_of(pod).allocation.has_value(); }
  // Whether the kubelet of `node` would start the pod.
  bool serves(const Pod& pod, const std::string& node) const;
  // Empty if there is none.
  std::string device_given_twice() const;

 private:
  const DeviceClaim& claim_of(const Pod& pod) const;
  void set(const std::string& key, DeviceClaim claim);

  std::vector<Observation>& log_;
  std::map<std::string, DeviceClaim> claims_;
  int version_ = 0;
};

}  // namespace platoon::test
