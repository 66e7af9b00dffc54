#include "kubeclient/reflector.h"

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "kubeclient/encoding.h"
#include "model/text.h"

namespace platoon::kube {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kFirstPause(100);
// Short, so that work goes on soon after the server's return.
constexpr milliseconds kLongestPause(2000);
constexpr milliseconds kResourcePoll(2000);
constexpr std::chrono::seconds kWatchGrace(5);
constexpr int kRefusalsToBelieve = 4;

// From 1 to 1.5 times as long, so that many clients do not move in step.
template <class Duration>
Duration jittered(Duration duration) {
  thread_local std::minstd_rand random(std::random_device{}());
  return duration + Duration(random() % (duration.count() / 2 + 1));
}

std::string key_of(const Identity& identity) { return identity.ns + '/' + identity.name; }

}  // namespace

int Reflector::relist() {
  const std::lock_guard lock(mutex_);
  interrupt_.request_stop();
  return ++round_;
}

void Reflector::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    interrupt_ = std::stop_source();
    std::stop_source interrupt = interrupt_;
    const int round = round_;
    lock.unlock();
    const std::stop_callback on_stop(stop, [&] { interrupt.request_stop(); });

    milliseconds pause = kFirstPause;
    for (Next next = Next::kList; !interrupt.stop_requested();) {
      const bool watches = next == Next::kWatch || next == Next::kRetryWatch;
      const auto start = std::chrono::steady_clock::now();
      next = watches ? watch(interrupt.get_token()) : list(round, interrupt.get_token());
      if (observer_.caught_up) observer_.caught_up();
      if (std::chrono::steady_clock::now() - start > std::chrono::seconds(1) && watches) {
        pause = kFirstPause;
      } else if (next == Next::kAwaitResource) {
        sleep_for(jittered(kResourcePoll), interrupt.get_token());
      } else if (watches || next != Next::kWatch) {
        sleep_for(jittered(pause), interrupt.get_token());
        pause = std::min(pause * 2, kLongestPause);
      }
    }
  }
}

// Without a resourceVersion the list is consistent. A stale one would book nodes twice.
Reflector::Next Reflector::list(int round, const std::stop_token& stop) {
  ++lists_;
  if (options_.locate) {
    const Result<std::string> path = options_.locate(stop);
    if (stop.stop_requested()) return Next::kRetryList;
    if (!path) {
      if (last_status_ != 404)
        complain("cannot tell whether the server has it: " + path.error().message);
      return Next::kRetryList;
    }
    if (path->empty()) return miss(round, 404);
    options_.path = *path;
  }
  std::string next_page;
  do {
    PageDecoder decoder(
        [this](const Item& item, bool protobuf) { update(item.identity, item.bytes, protobuf); });
    const Response response =
        client_.stream({.path = fmt::format("{}?limit={}&continue={}", options_.path,
                                            options_.page_size, url_escape(next_page)),
                        .accept_protobuf = options_.protobuf},
                       std::bind_front(&PageDecoder::feed, &decoder), stop);
    if (stop.stop_requested()) return Next::kRetryList;
    const std::optional<Page> page = response.ok() ? decoder.finish() : std::nullopt;
    if (!page) {
      complain("cannot list: " +
               (response.ok() ? "the answer is not a list" : response.describe()));
      // A 404 is not believed, since discovery has just shown the resource.
      return options_.optional && options_.accepts_refusal && response.status == 403
                 ? miss(round, 403)
                 : Next::kRetryList;
    }

    next_page = page->next;
    version_ = page->version;
  } while (!next_page.empty());
  complain("");
  misses_ = 0;
  drop_unlisted();
  finish_list(round, 200);
  return Next::kWatch;
}

// A server that has just started may not know all its roles and definitions yet.
Reflector::Next Reflector::miss(int round, int status) {
  const auto now = std::chrono::steady_clock::now();
  if (misses_++ == 0) first_miss_ = now;
  const bool may_pass = last_status_ == 200 ? now < first_miss_ + options_.loss_time
                                            : status == 403 && misses_ < kRefusalsToBelieve;
  if (may_pass) return Next::kRetryList;
  if (status == 404) {
    last_problem_.clear();
    drop_unlisted();
  }
  finish_list(round, status);
  return Next::kAwaitResource;
}

void Reflector::finish_list(int round, int status) {
  if ((status != last_status_ || options_.path != last_path_) && observer_.answered)
    observer_.answered(status, options_.path);
  last_status_ = status;
  last_path_ = options_.path;
  if (round == synced_round_ && options_.optional) return;
  synced_round_ = round;
  observer_.synced(round);
}

void Reflector::drop_unlisted() {
  for (auto entry = known_.begin(); entry != known_.end();) {
    if (entry->list == lists_) {
      ++entry;
      continue;
    }
    const std::string key(entry->key());
    const size_t slash = key.find('/');
    observer_.deleted({key.substr(0, slash), key.substr(slash + 1), std::string(entry->uid())});
    entry = known_.erase(entry);
  }
}

Reflector::Next Reflector::watch(const std::stop_token& stop) {
  const std::chrono::seconds time = jittered(options_.watch_time);
  WatchDecoder decoder;
  Status failure;
  bool is_broken = false;
  const Response response = client_.stream(
      {.path = fmt::format(
           "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
           options_.path, time.count(), url_escape(version_)),
       .accept_protobuf = options_.protobuf,
       .timeout = time + std::min(kWatchGrace, time),
       .caught_up = [this] { return catch_up(); }},
      [&](std::string_view data, bool protobuf) {
        is_broken = !decoder.feed(data, protobuf, [&](const WatchEvent& event) {
          const Identity& identity = event.object.identity;
          failure = event.status;
          ++unannounced_;
          if (event.type == "ADDED" || event.type == "MODIFIED")
            update(identity, event.object.bytes, protobuf);
          if (event.type == "DELETED") remove(identity);
          if (!identity.version.empty()) version_ = identity.version;
          return event.type != "ERROR";
        });
        return !is_broken;
      },
      stop);
  if (stop.stop_requested()) return Next::kRetryWatch;
  if (response.ok() && !is_broken) {
    complain("");
    return Next::kWatch;
  }
  if (response.status == 410 || failure.code == 410 || response.status == 404) return Next::kList;
  if (is_broken) {
    complain("the watch failed: " +
             (failure.message.empty() ? "it is damaged" : printable(failure.message)));
    return Next::kList;
  }
  complain("cannot watch: " + response.describe());
  return response.status == 0 || response.status == 429 ? Next::kRetryWatch : Next::kList;
}

// Returns how long to let events gather. A few, such as the members of one gang, never wait.
milliseconds Reflector::catch_up() {
  constexpr double kCalmEventsPerSecond = 200;
  constexpr double kBurst = 64;
  if (unannounced_ == 0) return {};
  if (observer_.caught_up) observer_.caught_up();
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double> passed = now - std::exchange(caught_up_at_, now);
  recent_events_ = std::max(recent_events_ - passed.count() * kCalmEventsPerSecond, 0.0);
  recent_events_ = std::min(recent_events_ + std::exchange(unannounced_, 0), 1.25 * kBurst);
  return recent_events_ > kBurst ? options_.gather_time : milliseconds();
}

void Reflector::update(const Identity& identity, std::string_view bytes, bool protobuf) {
  if (identity.name.empty()) return complain("skipped an object without a name");
  const std::string key = key_of(identity);
  auto known = known_.find(key);
  const bool is_new = known == known_.end();
  if (is_new) known = known_.insert({key, static_cast<uint32_t>(key.size())}).first;
  if (!is_new && known->uid() != identity.uid)
    observer_.deleted({identity.ns, identity.name, std::string(known->uid())});
  const bool is_same =
      !is_new && known->uid() == identity.uid && known->version() == identity.version;
  known->text.reserve(key.size() + identity.uid.size() + identity.version.size());
  known->text.assign(key).append(identity.uid).append(identity.version);
  known->uid_size = static_cast<uint32_t>(identity.uid.size());
  known->list = lists_;
  if (!is_same) observer_.changed(identity, bytes, protobuf);
}

void Reflector::remove(const Identity& identity) {
  const auto entry = known_.find(key_of(identity));
  if (entry == known_.end() || entry->uid() != identity.uid) return;
  known_.erase(entry);
  observer_.deleted(identity);
}

// Logs a problem once, and its end.
void Reflector::complain(const std::string& problem) {
  if (problem == last_problem_) return;
  last_problem_ = problem;
  if (problem.empty()) {
    spdlog::info("{}: reachable again", options_.path);
  } else {
    spdlog::warn("{}{}: {}", client_.connection().server.text(), options_.path, problem);
  }
}

}  // namespace platoon::kube
