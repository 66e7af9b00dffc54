#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "kubeclient/client.h"
#include "model/hardware/provisioning.h"
#include "model/object.h"

namespace platoon {

// Makes the cluster's ProvisioningRequests and protected nodes those that the engine wants, from a
// thread of its own. It finds what it has made by a label, so a crash leaves nothing for good.
class Provisioner {
 public:
  struct Options {
    ProvisioningClass settings;
    std::string lease;  // "namespace/name"
    // Gets each change of a RequestStatus.
    std::function<void(ObjectChange)> tell;
    // Called once, after the first try to list the requests.
    std::function<void()> ready;
    std::function<bool()> may_write;
  };

  Provisioner(kube::Client& client, Options options);
  // Releases the nodes, since no leader may follow. The requests go with their jobs.
  ~Provisioner();

  // Only the last counts. Nothing is removed before the first.
  void want(std::shared_ptr<const NodeDemand> demand);

 private:
  class Worker;

  void run(const std::stop_token& stop);

  std::unique_ptr<Worker> worker_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<const NodeDemand> demand_;
  std::jthread thread_;
};

}  // namespace platoon
