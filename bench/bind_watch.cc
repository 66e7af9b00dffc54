#include "bind_watch.h"

#include "codec/objects.h"
#include "scoreboard.h"

namespace platoon::test {

BindWatch::BindWatch(kube::Client& client)
    : reflector_(
          client, {"/api/v1/pods"},
          {std::bind_front(&BindWatch::note, this), std::bind_front(&BindWatch::forget, this),
           [this](int /*round*/) {
             const std::lock_guard lock(mutex_);
             is_synced_ = true;
             seen_.notify_all();
           }}),
      thread_([this](const std::stop_token& stop) { reflector_.run(stop); }) {
  std::unique_lock lock(mutex_);
  seen_.wait(lock, [this] { return is_synced_; });
}

BindWatch::Clock::time_point BindWatch::await(size_t number) {
  std::unique_lock lock(mutex_);
  awaited_ = number;
  require(seen_.wait_for(lock, std::chrono::minutes(15), [&] { return times_.size() >= number; }),
          std::to_string(number) + " pods are bound");
  require(overfilled_.empty(), "the pods of " + overfilled_ + " fit it");
  return times_[number - 1];
}

size_t BindWatch::binds() {
  const std::lock_guard lock(mutex_);
  return times_.size();
}

size_t BindWatch::nodes_in_use() {
  const std::lock_guard lock(mutex_);
  return gpus_.size();
}

void BindWatch::note(const kube::Identity& id, std::string_view bytes, bool protobuf) {
  const Pod pod = decode_pod({bytes, protobuf}).value().value;
  const Use use{pod.node_name, amount_of(pod.demand.requests, kNvidiaGpu)};
  const std::lock_guard lock(mutex_);
  if (use.node.empty() || !uses_.try_emplace(id.uid, use).second) return;
  if ((gpus_[use.node] += use.gpus) > 8) overfilled_ = use.node;
  if (is_synced_) times_.push_back(Clock::now());
  if (times_.size() == awaited_) seen_.notify_all();
}

void BindWatch::forget(const kube::Identity& id) {
  const std::lock_guard lock(mutex_);
  const auto use = uses_.extract(id.uid);
  if (use && (gpus_[use.mapped().node] -= use.mapped().gpus) == 0) gpus_.erase(use.mapped().node);
}

}  // namespace platoon::test
