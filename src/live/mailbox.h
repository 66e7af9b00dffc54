#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

namespace platoon {

// A queue from many threads to one.
template <class Message>
class Mailbox {
 public:
  // So many messages wake the taker, however quietly they were posted.
  static constexpr size_t kHandful = 128;

  void post(Message message) {
    post_quietly(std::move(message));
    ring();
  }

  // It is taken after the next ring(), or when the taker's time is up.
  void post_quietly(Message message) {
    std::unique_lock lock(mutex_);
    messages_.push_back(std::move(message));
    const bool is_handful = messages_.size() == kHandful;
    lock.unlock();
    if (is_handful) arrived_.notify_one();
  }

  void ring() { arrived_.notify_one(); }

  // Keeps a poster from running far ahead of the taker.
  void await_room() {
    std::unique_lock lock(mutex_);
    taken_.wait(lock, [&] { return messages_.size() < 2 * kHandful || is_closed_; });
  }

  // Waits up to `limit` for a message, and returns the first `most` of those that have arrived.
  std::deque<Message> take(size_t most, std::chrono::microseconds limit) {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, limit, [&] { return !messages_.empty() || is_closed_; });
    std::deque<Message> taken;
    if (messages_.size() <= most) taken.swap(messages_);
    for (; !messages_.empty() && taken.size() < most; messages_.pop_front())
      taken.push_back(std::move(messages_.front()));
    taken_.notify_all();
    return taken;
  }

  // Ends all waiting, now and later.
  void close() {
    {
      const std::lock_guard lock(mutex_);
      is_closed_ = true;
    }
    arrived_.notify_all();
    taken_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable taken_;
  std::deque<Message> messages_;
  bool is_closed_ = false;
};

}  // namespace platoon
