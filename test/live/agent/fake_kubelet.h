#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace platoon::test {

// A gRPC server on a Unix socket that answers as the kubelet's PodResources API does. It encodes
// its answers by hand, so that it shares no schema with the agent.
class FakeKubelet {
 public:
  struct Device {
    std::string id;
    std::string resource = "nvidia.com/gpu";
  };
  using Devices = std::vector<Device>;

  FakeKubelet(const std::string& socket, const std::string& ns);
  ~FakeKubelet();

  // `held` is by pod name.
  void set(const Devices& healthy, const std::map<std::string, Devices>& held);
  int lists() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace platoon::test
