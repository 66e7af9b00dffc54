#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

#include "kubeclient/client.h"
#include "live/mailbox.h"
#include "live/write.h"

namespace platoon {

// Threads that send writes in the order given.
class Writers {
 public:
  struct Options {
    int threads = 1;
    bool is_background = false;
    std::string instance;
    std::function<bool()> may_send;
    // Called on the threads. `is_routine`: a bind or an event went well, and more are to follow.
    std::function<void(Outcome, bool is_routine)> done;
  };

  Writers(kube::Client& client, Options options);
  ~Writers() { drain({}); }

  void send(Write write) { writes_.post(std::move(write)); }
  // Sends what is left for up to `limit`, and ends the threads.
  void drain(std::chrono::milliseconds limit);

 private:
  void deliver(const kube::Request& request, Outcome& outcome);
  void work();

  kube::Client& client_;
  Options options_;
  Mailbox<Write> writes_;
  std::stop_source stop_;
  std::vector<std::future<void>> threads_;
};

}  // namespace platoon
