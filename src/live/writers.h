#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kubeclient/client.h"
#include "live/write.h"

namespace platoon {

// Sends writes in the order given, over several connections, from a thread of its own.
class Writers {
 public:
  struct Options {
    size_t connections = 1;
    bool is_background = false;
    std::string instance;
    std::function<bool()> may_send;
    // Both are called on that thread. `wake` follows some outcomes, unless each is that of a bind
    // or an event that went well and more are to follow.
    std::function<void(Outcome)> done;
    std::function<void()> wake;
  };

  Writers(kube::Client& client, Options options);
  ~Writers() { drain({}); }

  // The binds go first.
  void send(std::vector<Bind> binds, std::vector<Write> writes);
  // Sends what is left for up to `limit`, and ends the thread.
  void drain(std::chrono::milliseconds limit);

 private:
  using Clock = std::chrono::steady_clock;

  struct Batch {
    std::vector<Bind> binds;
    std::vector<Write> writes;
    size_t taken = 0;
  };
  struct Delivery {
    Write write;
    int tries = 0;
    Clock::time_point began;
  };

  std::optional<Write> take();
  bool is_backed_up();
  kube::Request request_for(const Write& write) const;
  void deliver(const std::shared_ptr<Delivery>& delivery);
  void protect_in_protobuf(const std::shared_ptr<Delivery>& delivery, const ClaimWrite& claim);
  void conclude(const std::shared_ptr<Delivery>& delivery, const kube::Response& response);
  void work();

  Options options_;
  kube::Multiplexer calls_;
  Clock::duration usual_time_{};  // Of an answer.
  bool has_news_ = false;
  std::mutex mutex_;
  std::deque<Batch> batches_;
  std::atomic<bool> is_closed_ = false;
  std::stop_source stop_;
  std::future<void> thread_;
};

}  // namespace platoon
