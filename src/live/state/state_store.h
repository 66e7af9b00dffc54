#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "kubeclient/client.h"

namespace platoon {

// Keeps one text in a ConfigMap, from a thread of its own. It never writes over what it has not
// read, or could not make sense of.
class StateStore {
 public:
  struct Options {
    std::string ns;
    std::string name;
    std::string topic;  // The value of its label.
    std::chrono::seconds between_writes;
    // Gets the stored text, each time that another process has written one.
    std::function<Result<void>(const std::string& text)> take;
    // Called once, after the first try to read.
    std::function<void()> ready;
    std::function<bool()> may_write;
  };
  using Text = std::function<std::string()>;

  StateStore(kube::Client& client, Options options);
  // Writes what is left.
  ~StateStore();

  // Only the last counts. Its text is made when it is written.
  void save(Text text);

 private:
  void run(const std::stop_token& stop);
  Result<void> load(const std::stop_token& stop);
  Result<void> flush(const std::stop_token& stop);
  void report(const Result<void>& result);
  std::string collection() const;

  kube::Client& client_;
  Options options_;
  std::mutex mutex_;
  std::condition_variable_any saved_;
  Text unwritten_;
  std::optional<std::string> version_;  // Set once it is read. Empty if it does not exist.
  std::string last_problem_;
  std::jthread thread_;
};

}  // namespace platoon
