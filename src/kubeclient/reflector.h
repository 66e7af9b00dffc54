#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <unordered_set>

#include "kubeclient/client.h"

namespace platoon::kube {

struct Identity {
  std::string ns;
  std::string name;
  std::string uid;
  std::string version;
};

// Follows one collection: lists it, watches it, and lists it again when the watch cannot go on.
// The observer hears of every object that changed or went, also while there was no connection.
class Reflector {
 public:
  struct Options {
    std::string path;  // "/api/v1/pods"
    bool protobuf = true;
    // If the server lacks it or keeps refusing to show it, there is no list to wait for.
    bool optional = false;
    bool accepts_refusal = true;  // If not, only its absence ends the wait.
    int page_size = 2000;
    // A watch is renewed after at least this long, and given up if it outlasts that in silence.
    std::chrono::seconds watch_time = std::chrono::seconds(40);
    // If set, it gives the path before each list, or an empty one while the server lacks the
    // resource.
    std::function<Result<std::string>(const std::stop_token&)> locate;
    // A resource that has been listed counts as absent or forbidden only once it has been so for
    // this long. The objects of a forbidden one stay as they were last seen.
    std::chrono::milliseconds loss_time = std::chrono::minutes(1);
    // While events stream in, the watch lets them gather for so long and then reads them at once.
    std::chrono::milliseconds gather_time{};
  };

  // Called on the thread of run(). `bytes` is one JSON object, or a message without its envelope.
  struct Observer {
    std::function<void(const Identity&, std::string_view bytes, bool protobuf)> changed;
    std::function<void(const Identity&)> deleted;
    // A whole list has been passed on. It began after the call of relist() that returned `round`.
    std::function<void(int round)> synced;
    // If set, it hears before synced(), and on each change, how lists end: 200, 403 or 404.
    std::function<void(int status, const std::string& path)> answered;
    // If set, it is called after some of the above, before the thread waits for the server.
    std::function<void()> caught_up;
  };

  Reflector(Client& client, Options options, Observer observer)
      : client_(client), options_(std::move(options)), observer_(std::move(observer)) {}

  void run(const std::stop_token& stop);
  // Starts a fresh list, and returns the round to wait for. Any thread may call it.
  int relist();

 private:
  // One string holds all three texts, because a large cluster has 150,000 of these.
  struct Known {
    mutable std::string text;  // "namespace/name", the uid and the version.
    uint32_t key_size = 0;
    mutable uint32_t uid_size = 0;
    mutable int list = 0;  // The number of the last list that held the object.

    std::string_view key() const { return std::string_view(text).substr(0, key_size); }
    std::string_view uid() const { return std::string_view(text).substr(key_size, uid_size); }
    std::string_view version() const { return std::string_view(text).substr(key_size + uid_size); }
  };
  struct ByKey {
    using is_transparent = void;

    static std::string_view key(std::string_view text) { return text; }
    static std::string_view key(const Known& known) { return known.key(); }
    size_t operator()(const auto& one) const { return std::hash<std::string_view>()(key(one)); }
    bool operator()(const auto& a, const auto& b) const { return key(a) == key(b); }
  };
  enum class Next { kWatch, kRetryWatch, kList, kRetryList, kAwaitResource };

  Next list(int round, const std::stop_token& stop);
  Next watch(const std::stop_token& stop);
  std::chrono::milliseconds catch_up();
  void update(const Identity& identity, std::string_view bytes, bool protobuf);
  void remove(const Identity& identity);
  Next miss(int round, int status);
  void finish_list(int round, int status);
  void drop_unlisted();
  void complain(const std::string& problem);

  Client& client_;
  Options options_;
  Observer observer_;
  std::unordered_set<Known, ByKey, ByKey> known_;
  std::string version_;
  int unannounced_ = 0;  // Events since the last catch_up().
  double recent_events_ = 0;
  std::chrono::steady_clock::time_point caught_up_at_;
  int lists_ = 0;
  int synced_round_ = -1;
  int last_status_ = 0;
  std::string last_path_;
  int misses_ = 0;  // Lists since the last good one that found the resource absent or forbidden.
  std::chrono::steady_clock::time_point first_miss_;
  std::string last_problem_;

  std::mutex mutex_;
  int round_ = 0;
  std::stop_source interrupt_;
};

}  // namespace platoon::kube
