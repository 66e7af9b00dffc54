#pragma once

#include <string>
#include <vector>

#include "model/result.h"

namespace platoon::agent {

struct Device {
  std::string resource;
  std::string id;
  std::string pod;  // "namespace/name" of its holder, if it is in use.
};

struct DeviceUse {
  std::vector<Device> healthy;
  std::vector<Device> held;
};

// Asks the kubelet's PodResources API. Each call connects anew, since a restarted kubelet makes a
// new socket.
Result<DeviceUse> ask_kubelet(const std::string& socket);

}  // namespace platoon::agent
