#include "live/writers.h"

#include "live/answers.h"
#include "live/claim_requests.h"
#include "live/requests.h"

namespace platoon {
namespace {

constexpr int kBackgroundTries = 4;
constexpr std::chrono::milliseconds kBackgroundPause(20);
constexpr std::chrono::milliseconds kLongestGathering(8);

}  // namespace

Writers::Writers(kube::Client& client, Options options)
    : options_(std::move(options)),
      calls_(client),
      thread_(std::async(std::launch::async, [this] { work(); })) {}

void Writers::send(std::vector<Bind> binds, std::vector<Write> writes) {
  if (binds.empty() && writes.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    batches_.push_back({std::move(binds), std::move(writes)});
  }
  calls_.wake();
}

void Writers::drain(std::chrono::milliseconds limit) {
  if (is_closed_.exchange(true)) return;
  calls_.wake();
  thread_.wait_for(limit);
  stop_.request_stop();
  thread_.wait();
}

std::optional<Write> Writers::take() {
  const std::lock_guard lock(mutex_);
  if (batches_.empty()) return std::nullopt;
  auto& [binds, writes, taken] = batches_.front();
  Write write = taken < binds.size() ? Write(std::move(binds[taken]))
                                     : std::move(writes[taken - binds.size()]);
  if (++taken == binds.size() + writes.size()) batches_.pop_front();
  return write;
}

bool Writers::is_backed_up() {
  const std::lock_guard lock(mutex_);
  return !batches_.empty();
}

kube::Request Writers::request_for(const Write& write) const {
  kube::Request request = to_request(write, options_.instance);
  request.background = options_.is_background;
  request.may_send = options_.may_send;
  return request;
}

void Writers::deliver(const std::shared_ptr<Delivery>& delivery) {
  delivery->began = Clock::now();
  const auto answered = [this, delivery](const kube::Response& response) {
    usual_time_ += (Clock::now() - delivery->began - usual_time_) / 16;
    const auto* claim = std::get_if<ClaimWrite>(std::get_if<Preparation>(&delivery->write));
    if (claim != nullptr && claim->step == ClaimWrite::Step::kProtect && response.status == 422)
      return protect_in_protobuf(delivery, *claim);
    conclude(delivery, response);
  };
  calls_.start(request_for(delivery->write), answered, delivery->tries++ * kBackgroundPause);
}

void Writers::protect_in_protobuf(const std::shared_ptr<Delivery>& delivery,
                                  const ClaimWrite& claim) {
  const kube::Request patch = request_for(delivery->write);
  calls_.start({.path = patch.path, .accept_protobuf = true},
               [this, delivery, patch, &claim](const kube::Response& read) {
                 if (!read.ok()) return conclude(delivery, read);
                 calls_.start(to_protobuf_protection(claim, patch, read.body),
                              std::bind_front(&Writers::conclude, this, delivery));
               });
}

void Writers::conclude(const std::shared_ptr<Delivery>& delivery, const kube::Response& response) {
  Outcome outcome{std::move(delivery->write), response.status,
                  response.ok() ? "" : response.describe(), response.is_bare};
  // A background write is safe to repeat, and nothing urgent waits for its connection.
  if (options_.is_background && delivery->tries < kBackgroundTries && !stop_.stop_requested() &&
      answer_to(outcome).weight != Answer::Weight::kVerdict) {
    delivery->write = std::move(outcome.write);
    return deliver(delivery);
  }
  const bool is_routine = outcome.ok() && is_backed_up() &&
                          (std::holds_alternative<Bind>(outcome.write) ||
                           std::holds_alternative<EventWrite>(outcome.write));
  has_news_ = has_news_ || !is_routine;
  options_.done(std::move(outcome));
}

void Writers::work() {
  for (const std::stop_token stop = stop_.get_token();;) {
    const bool is_last_call = is_closed_;
    while (calls_.size() < options_.connections && !stop.stop_requested()) {
      std::optional<Write> write = take();
      if (!write) break;
      deliver(std::make_shared<Delivery>(Delivery{*std::move(write)}));
    }
    if (is_last_call && calls_.size() == 0) return;
    // While writes queue up, the server is the limit. Answers then gather for a part of the time
    // that they take, so that one wake-up serves several. For binds that part is small, which keeps
    // nearly all their connections busy.
    const Clock::duration gathering = usual_time_ / (options_.is_background ? 1 : 16);
    calls_.advance(is_backed_up() ? std::min<Clock::duration>(gathering, kLongestGathering)
                                  : Clock::duration(),
                   stop);
    if (std::exchange(has_news_, false)) options_.wake();
  }
}

}  // namespace platoon
