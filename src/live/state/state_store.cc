#include "live/state/state_store.h"

#include <spdlog/spdlog.h>

#include "model/text.h"

namespace platoon {
namespace {

constexpr std::chrono::seconds kBetweenReads(10);

}  // namespace

Error left_as_it_is(const Error& cause) {
  return {printable(cause.message) + ". It is left as it is: delete it to store anew"};
}

StateStore::StateStore(Owner owner, const std::string& topic, std::chrono::seconds between_writes,
                       Take take)
    : owner_(std::move(owner)),
      map_(owner_.client, owner_.scheduler, topic),
      between_writes_(between_writes),
      take_(std::move(take)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

StateStore::~StateStore() {
  thread_.request_stop();
  thread_.join();
  if (version_) report(flush());
}

void StateStore::save(Text text) {
  const std::lock_guard lock(mutex_);
  unwritten_ = std::move(text);
  saved_.notify_one();
}

void StateStore::run(const std::stop_token& stop) {
  report(load(stop));
  owner_.ready();
  while (!stop.stop_requested()) {
    if (!version_) {
      if (!kube::sleep_for(kBetweenReads, stop)) return;
      report(load(stop));
      // What is unwritten lacks what was just read, and is soon replaced.
      if (!version_ || !kube::sleep_for(std::chrono::seconds(2), stop)) continue;
    }
    {
      std::unique_lock lock(mutex_);
      if (!saved_.wait(lock, stop, [this] { return unwritten_ != nullptr; })) return;
    }
    report(flush());
    if (version_) kube::sleep_for(between_writes_, stop);
  }
}

Result<void> StateStore::load(const std::stop_token& stop) {
  const Result<StateMap::Stored> stored = map_.read(stop);
  if (!stored) return stop.stop_requested() ? Result<void>() : fail(stored.error());
  const Result<void> taken = take_(stored->version.empty() ? nullptr : &stored->text);
  if (!taken) return fail(left_as_it_is(taken.error()));
  version_ = stored->version;
  return {};
}

Result<void> StateStore::flush() {
  std::unique_lock lock(mutex_);
  Text text = std::exchange(unwritten_, nullptr);
  lock.unlock();
  if (!text) return {};
  const Result<std::string> written = map_.write({text(), version_.value_or("")}, owner_.may_write);
  if (written) {
    version_ = *written;
    return {};
  }
  version_.reset();
  lock.lock();
  if (!unwritten_) unwritten_ = std::move(text);
  return fail(written.error());
}

void StateStore::report(const Result<void>& result) {
  owner_.report(map_.topic(), !result);
  if (result || std::exchange(last_problem_, result.error().message) == result.error().message)
    return;
  spdlog::warn("{}: {}", map_.title(), last_problem_);
}

}  // namespace platoon
