#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "harness/control_plane.h"
#include "support/dice.h"

namespace platoon::test {

// Plain HTTP on loopback in front of the API server, as a bad load balancer. It closes connections
// that are idle for a moment, and spoils some requests: it drops them, answers with any status
// instead of the server, or cuts or replaces the server's answer.
class UnsteadyProxy {
 public:
  struct Options {
    int percent = 0;  // Of requests that are spoilt.
    uint64_t seed = 0;
    // If set and not 0, the status with which to answer that request. Called on many threads.
    std::function<int(const std::string& method, const std::string& path)> refuse;
  };

  UnsteadyProxy(ControlPlane& plane, Options options);
  ~UnsteadyProxy();

  const std::string& kubeconfig() const { return kubeconfig_; }
  int spoilt() const { return spoilt_; }

 private:
  enum class Fault { kNone, kDrops, kAnswersItself, kCutsAnswer, kReplacesAnswer };

  void accept_all();
  // Returns whether the connection can be used again.
  bool serve(int socket, const std::stop_token& stop);
  std::pair<Fault, int> next_fault();

  kube::Client& upstream_;
  Options options_;
  std::mutex mutex_;
  Dice dice_;
  std::atomic<int> spoilt_ = 0;
  TempDir folder_;
  std::string kubeconfig_;
  int listener_;
  std::list<std::jthread> connections_;
  std::thread acceptor_;
};

}  // namespace platoon::test
