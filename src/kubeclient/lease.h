#pragma once

#include <atomic>
#include <chrono>
#include <stop_token>
#include <string>

#include "kubeclient/client.h"

namespace platoon::kube {

// Leader election on a Lease, by client-go's rules. Only is_held() may be called from other
// threads.
class Lease {
 public:
  struct Options {
    std::string ns;
    std::string name;
    std::chrono::microseconds duration;
    std::chrono::microseconds renew_deadline;
    std::chrono::microseconds retry_period;
  };

  // Give it a client of its own, so that a burst of other requests cannot delay a renewal.
  Lease(Client& client, Options options);

  const std::string& identity() const { return identity_; }

  // Waits until this process holds the Lease. Returns false if a stop came first.
  bool acquire(const std::stop_token& stop);
  // Renews it until a stop comes (true) or it is lost (false).
  bool hold(const std::stop_token& stop);
  // Lets a standby take over at once. Call it after the last write.
  void release();

  // Goes by the clock, so it is right even just after the process was frozen.
  bool is_held() const { return Clock::now() < held_until_.load(); }

 private:
  using Clock = std::chrono::steady_clock;
  enum class Outcome { kWritten, kFailed, kHeldByOther };

  Outcome write(bool releases, const std::stop_token& stop);
  Outcome complain(const Response& response);

  Client& client_;
  Options options_;
  std::string identity_;
  std::atomic<Clock::time_point> held_until_;
  // Another's lease expires when it has not changed for its duration on this clock.
  std::string seen_;
  Clock::time_point seen_at_;
  std::string last_problem_;
};

// Formats a time as the API's MicroTime: "2025-03-01T12:00:00.000000Z".
std::string micro_time(std::chrono::system_clock::time_point time);

}  // namespace platoon::kube
