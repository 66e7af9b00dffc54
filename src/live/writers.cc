#include "live/writers.h"

#include "live/answers.h"
#include "live/claim_requests.h"
#include "live/requests.h"

namespace platoon {
namespace {

constexpr int kBackgroundTries = 4;
constexpr std::chrono::milliseconds kBackgroundPause(20);

}  // namespace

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

// A background write is safe to repeat, and nothing urgent waits for its thread.
void Writers::deliver(const kube::Request& request, Outcome& outcome) {
  for (int tries = 1;; ++tries) {
    kube::Response response = client_.send(request, stop_.get_token());
    const auto* claim = std::get_if<ClaimWrite>(std::get_if<Preparation>(&outcome.write));
    if (claim != nullptr && claim->step == ClaimWrite::Step::kProtect && response.status == 422)
      response = protect_in_protobuf(*claim, request, client_, stop_.get_token());
    outcome.status = response.status;
    outcome.error = response.ok() ? "" : response.describe();
    outcome.is_bare = response.is_bare;
    if (!options_.is_background || tries == kBackgroundTries ||
        answer_to(outcome).weight == Answer::Weight::kVerdict ||
        !kube::sleep_for(tries * kBackgroundPause, stop_.get_token()))
      return;
  }
}

void Writers::work() {
  while (std::optional<Write> write = writes_.take()) {
    if (stop_.stop_requested()) return;
    kube::Request request = to_request(*write, options_.instance);
    request.background = options_.is_background;
    request.may_send = options_.may_send;
    Outcome outcome{*std::move(write)};
    deliver(request, outcome);
    const bool is_routine = outcome.ok() && !writes_.empty() &&
                            (std::holds_alternative<Bind>(outcome.write) ||
                             std::holds_alternative<EventWrite>(outcome.write));
    options_.done(std::move(outcome), is_routine);
  }
}

}  // namespace platoon
