#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "kubeclient/client.h"

namespace httplib {
class Server;
}

namespace platoon::test {

// An API server on loopback whose watches never deliver. All else goes to the real one, but for
// Leases before open_leases().
class LaggingProxy {
 public:
  // The list at `slow_path` comes one item a page, and the pages after the first only once they are
  // released.
  explicit LaggingProxy(std::unique_ptr<kube::Client> upstream, std::string slow_path = "");
  ~LaggingProxy();

  int port() const { return port_; }
  void open_leases() { serves_leases_ = true; }

  bool is_holding() const { return is_holding_; }
  void release_pages() { is_released_ = true; }

 private:
  std::unique_ptr<kube::Client> upstream_;
  std::unique_ptr<httplib::Server> server_;
  std::atomic<bool> serves_leases_ = false;
  std::string slow_path_;
  std::atomic<bool> is_holding_ = false;
  std::atomic<bool> is_released_ = false;
  int port_ = 0;
  std::thread thread_;
};

}  // namespace platoon::test
