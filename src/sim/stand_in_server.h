#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/scheduler.h"
#include "sim/volume_controllers.h"

namespace platoon {

// Plays the API server and the controllers of volumes and resource claims for an engine that runs
// offline. Each write succeeds at once.
class StandInServer {
 public:
  struct Device {
    std::string claim;
    DeviceGrant grant;
  };

  explicit StandInServer(Scheduler& scheduler) : scheduler_(scheduler) {}

  // Passes it on. Give it the objects first: a pod gets claims from its templates, and the claims
  // of a pod that goes are freed.
  void apply(Event event);
  void carry_out(const Preparation& write);

  std::vector<Device> devices_of(const std::string& uid) const;
  std::vector<ObjectChange> allocated_claims() const;

 private:
  void make_claims(Pod& pod);
  void free_claims(const std::string& uid);
  void write_claim(const ClaimWrite& write);
  void set_claim(const std::string& key, DeviceClaim claim);

  Scheduler& scheduler_;
  VolumeControllers volumes_;
  std::map<std::string, std::shared_ptr<const DeviceClaim>> claims_;
  std::map<std::string, std::shared_ptr<const DeviceClaimTemplate>> templates_;
  std::map<std::string, std::set<std::string>> claims_by_pod_;
  int64_t version_ = 0;
};

}  // namespace platoon
