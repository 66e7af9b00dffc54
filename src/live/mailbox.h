#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

namespace platoon {

// A queue between threads.
template <class Message>
class Mailbox {
 public:
  void post(Message message) {
    post_quietly(std::move(message));
    arrived_.notify_one();
  }

  // Wakes nobody, so it is taken with the next message, or when the taker's time is up.
  void post_quietly(Message message) {
    const std::lock_guard lock(mutex_);
    messages_.push_back(std::move(message));
  }

  bool empty() {
    const std::lock_guard lock(mutex_);
    return messages_.empty();
  }

  // Waits for a message. Returns nothing once the mailbox is closed and empty.
  std::optional<Message> take() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !messages_.empty() || is_closed_; });
    if (messages_.empty()) return std::nullopt;
    Message message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

  // Waits up to `limit` for a message, and returns all that have arrived.
  std::deque<Message> take_all(std::chrono::microseconds limit) {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, limit, [&] { return !messages_.empty() || is_closed_; });
    return std::exchange(messages_, {});
  }

  // Ends all waiting, now and later.
  void close() {
    {
      const std::lock_guard lock(mutex_);
      is_closed_ = true;
    }
    arrived_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Message> messages_;
  bool is_closed_ = false;
};

}  // namespace platoon
