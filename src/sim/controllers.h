#pragma once

// The controllers of resource claims and volumes, for a VirtualCluster. They act at once.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/api_server.h"

namespace platoon {

struct ClaimedDevice {
  std::string claim;
  DeviceGrant grant;
};

class ClaimController {
 public:
  explicit ClaimController(ApiServer& server) : server_(server) {}

  void observe(const ObjectChange& change);
  // Makes the claims that the pod lacks from their templates, and names them in it.
  void make_claims(Pod& pod);
  // For a pod that has ended or a PodGroup that has gone. A claim that nothing else uses gives its
  // devices back.
  void release_claims(const std::string& uid);

  std::vector<ClaimedDevice> devices_of(const std::string& uid) const;

 private:
  // False unless the pod's native PodGroup lists the same claim, which its members then share.
  bool use_claim_of_group(const Pod& pod, DeviceClaimUse& use, const DeviceWish& wish);

  ApiServer& server_;
  std::map<std::string, std::set<std::string>> claims_by_pod_;  // Or by the uid of a PodGroup.
  std::map<std::string, std::string> group_uids_;    // Of those that list claims, by key.
  std::map<std::string, std::string> group_claims_;  // Names, by the group's uid and its own name.
};

// Binds the claim and the volume to each other, and makes the volume if the write names none. A new
// volume reaches every node, since only its driver knows better.
void bind_volume(const VolumeWrite& write, ApiServer& server);

}  // namespace platoon
