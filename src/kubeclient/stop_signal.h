#pragma once

#include <stop_token>
#include <thread>

namespace platoon::kube {

// Turns SIGTERM and SIGINT, with which a pod is stopped, into a stop request. Make it before the
// process has other threads, since it blocks those signals.
class StopSignal {
 public:
  StopSignal();
  ~StopSignal();

  std::stop_source& source() { return source_; }

 private:
  std::stop_source source_;
  std::thread waiter_;
};

}  // namespace platoon::kube
