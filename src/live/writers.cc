#include "live/writers.h"

#include "live/requests.h"

namespace platoon {

Writers::Writers(kube::Client& client, Options options)
    : client_(client), options_(std::move(options)) {
  for (int i = 0; i < options_.threads; ++i) {
    threads_.push_back(std::async(std::launch::async, [this] { work(); }));
  }
}

void Writers::drain(std::chrono::milliseconds limit) {
  writes_.close();
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (const std::future<void>& thread : threads_) thread.wait_until(deadline);
  stop_.request_stop();
  threads_.clear();
}

void Writers::work() {
  while (std::optional<Write> write = writes_.take()) {
    if (stop_.stop_requested()) return;
    kube::Request request = to_request(*write, options_.instance);
    request.background = options_.is_background;
    request.may_send = options_.may_send;
    const kube::Response response = client_.send(request, stop_.get_token());
    const bool is_routine =
        response.ok() && !writes_.empty() &&
        (std::holds_alternative<Bind>(*write) || std::holds_alternative<EventWrite>(*write));
    options_.done({*std::move(write), response.status, response.ok() ? "" : response.describe()},
                  is_routine);
  }
}

}  // namespace platoon
