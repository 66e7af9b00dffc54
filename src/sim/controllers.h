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
  // For a pod that has ended. A claim that no other pod uses gives its devices back.
  void release_claims(const std::string& uid);

  std::vector<ClaimedDevice> devices_of(const std::string& uid) const;

 private:
  ApiServer& server_;
  std::map<std::string, std::set<std::string>> claims_by_pod_;
};

// Binds the claim and the volume to each other, and makes the volume if the write names none. A new
// volume reaches every node, since only its driver knows better.
void bind_volume(const VolumeWrite& write, ApiServer& server);

}  // namespace platoon
