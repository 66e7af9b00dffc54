#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "live/state/config_maps.h"

namespace platoon {

// Keeps one text in a ConfigMap, from a thread of its own. It never writes over what it has not
// read, or could not make sense of.
class StateStore {
 public:
  // What every store of a leader needs from it.
  struct Owner {
    kube::Client& client;
    SchedulerName scheduler;
    std::function<void()> ready;  // Called once by each store, after its first try to read.
    std::function<bool()> may_write;
    std::function<void(const std::string& topic, bool is_failing)> report;
  };
  // Gets the stored text, each time that another process may have written one. Null if none is.
  using Take = std::function<Result<void>(const std::string* text)>;
  using Text = std::function<std::string()>;

  StateStore(Owner owner, const std::string& topic, std::chrono::seconds between_writes, Take take);
  // Writes what is left.
  ~StateStore();

  // Only the last counts. Its text is made when it is written.
  void save(Text text);

 private:
  void run(const std::stop_token& stop);
  Result<void> load(const std::stop_token& stop);
  Result<void> flush();
  void report(const Result<void>& result);

  Owner owner_;
  StateMap map_;
  std::chrono::seconds between_writes_;
  Take take_;
  std::mutex mutex_;
  std::condition_variable_any saved_;
  Text unwritten_;
  std::optional<std::string> version_;  // Set once it is read. Empty if it does not exist.
  std::string last_problem_;
  std::jthread thread_;
};

// For a stored text that cannot be used.
Error left_as_it_is(const Error& cause);

}  // namespace platoon
