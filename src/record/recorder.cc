#include "record/recorder.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "kubeclient/reflector.h"
#include "record/collections.h"
#include "record/object_json.h"
#include "record/recording_writer.h"
#include "snapshot/snapshot_reader.h"

namespace platoon {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Without a sign of life for this long, a list is not going to end.
constexpr std::chrono::seconds kListPatience(90);

Time wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

struct WatchedChange {
  bool ends_list = false;
  RecordedChange change;  // Its object is null if it cannot be read.
  std::string problem;
};

// Follows collections, each on a thread of its own.
class Watchers {
 public:
  Watchers(kube::Client& client, const std::vector<Collection>& collections, bool watches) {
    for (const Collection& collection : collections)
      threads_.emplace_back([this, &client, &collection, watches](const std::stop_token& stop) {
        follow(client, collection, watches, stop);
      });
  }

  // Empty at the deadline, or after a stop request.
  std::deque<WatchedChange> take(SteadyClock::time_point deadline, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    has_news_.wait_until(lock, stop, deadline, [&] { return !news_.empty(); });
    return std::exchange(news_, {});
  }

 private:
  void follow(kube::Client& client, const Collection& collection, bool watches,
              const std::stop_token& stop) {
    const ObjectKind& kind = *collection.kind;
    std::stop_source done;
    const std::stop_callback on_stop(stop, [&] { done.request_stop(); });
    const auto change_of = [&](const kube::Identity& id) {
      WatchedChange seen{.change = {&collection, id.ns + '/' + id.name}};
      seen.change.object.reset(kind.prototype->New());
      return seen;
    };
    const auto changed = [&](const kube::Identity& id, std::string_view bytes, bool protobuf) {
      WatchedChange seen = change_of(id);
      const Result<std::string> problem = parse_object({bytes, protobuf}, *seen.change.object);
      seen.problem = problem ? *problem : problem.error().message;
      trim_object(*seen.change.object);
      // A pod uses its node whatever else is wrong with it.
      if (!problem || (!problem->empty() && kind.kind != "Pod")) seen.change.object.reset();
      post(std::move(seen));
    };
    const auto deleted = [&](const kube::Identity& id) {
      WatchedChange seen = change_of(id);
      seen.change.is_deletion = true;
      api::ObjectMeta& metadata = metadata_of(*seen.change.object);
      metadata.set_ns(id.ns);
      metadata.set_name(id.name);
      metadata.set_uid(id.uid);
      post(std::move(seen));
    };
    const auto listed = [&](int /*round*/) {
      post({.ends_list = true, .change = {&collection}});
      if (!watches) done.request_stop();
    };
    kube::Reflector(client, {.path = kind.path(collection.version), .protobuf = !kind.is_optional},
                    {changed, deleted, listed})
        .run(done.get_token());
  }

  void post(WatchedChange seen) {
    const std::lock_guard lock(mutex_);
    seen.change.time = wall_time();
    news_.push_back(std::move(seen));
    has_news_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable_any has_news_;
  std::deque<WatchedChange> news_;
  std::vector<std::jthread> threads_;
};

class Recorder {
 public:
  Recorder(const RecordOptions& options, const RecordSink& sink)
      : options_(options), sink_(sink), writer_(options, sink) {}

  Result<void> write_snapshot(Watchers& watchers, size_t collections, const std::stop_token& stop) {
    std::map<RecordedChange::Slot, RecordedChange> objects;
    for (std::set<const Collection*> listed; listed.size() < collections;) {
      std::deque<WatchedChange> news = watchers.take(SteadyClock::now() + kListPatience, stop);
      if (stop.stop_requested()) return fail("stopped before the snapshot was whole");
      if (news.empty()) return fail("the server stopped answering before the snapshot was whole");
      for (WatchedChange& seen : news) {
        const RecordedChange::Slot slot = seen.change.slot();
        if (seen.ends_list) listed.insert(seen.change.collection);
        if (seen.change.is_deletion) {
          objects.erase(slot);
        } else if (is_usable(seen)) {
          objects[slot] = std::move(seen.change);
        }
      }
    }
    return writer_.write_snapshot(std::move(objects), wall_time()).and_then(sink_.flush);
  }

  Result<void> write_events(Watchers& watchers, const std::stop_token& stop) {
    const SteadyClock::time_point end = SteadyClock::now() + options_.duration;
    while (SteadyClock::now() < end && !stop.stop_requested()) {
      for (WatchedChange& seen : watchers.take(end, stop)) {
        if (!is_usable(seen)) continue;
        if (Result<void> written = writer_.write_event(std::move(seen.change)); !written)
          return written;
      }
      if (Result<void> flushed = sink_.flush(); !flushed) return flushed;
    }
    return writer_.write_end(options_.duration > Duration::zero() ? wall_time() : Time());
  }

  RecordCounts counts() const { return writer_.counts(); }

 private:
  bool is_usable(const WatchedChange& seen) const {
    const RecordedChange& change = seen.change;
    if (!seen.problem.empty()) {
      options_.warn(
          printable(fmt::format("{} {} is {}: {}", change.collection->kind->kind, change.key,
                                change.object ? "recorded in part" : "skipped", seen.problem)));
    }
    return change.object != nullptr;
  }

  const RecordOptions& options_;
  const RecordSink& sink_;
  RecordingWriter writer_;
};

}  // namespace

Result<RecordCounts> record(kube::Client& client, const RecordOptions& options,
                            const RecordSink& sink, const std::stop_token& stop) {
  const Result<std::vector<Collection>> collections = find_collections(client, options.warn, stop);
  if (!collections) return fail(collections.error());
  Watchers watchers(client, *collections, options.duration > Duration::zero());
  Recorder recorder(options, sink);
  return recorder.write_snapshot(watchers, collections->size(), stop)
      .and_then([&] { return recorder.write_events(watchers, stop); })
      .map([&] { return recorder.counts(); });
}

Result<Snapshot> take_snapshot(kube::Client& client) {
  std::vector<std::string> lines;
  std::vector<std::string> warnings;
  const RecordOptions options{.warn = [&](const std::string& text) {
    // Most clusters lack most of the optional kinds, and no answer depends on it.
    if (!text.starts_with(kAbsentKinds)) warnings.push_back(text);
  }};
  const RecordSink sink{[&](std::string line) {
                          lines.push_back(std::move(line));
                          return Result<void>();
                        },
                        [] { return Result<void>(); }};
  if (const Result<RecordCounts> done = record(client, options, sink, {}); !done)
    return fail(done.error());
  Result<SnapshotFiles> files = read_snapshot_lines(lines, "the cluster");
  if (!files) return fail(files.error());
  files->warnings.insert(files->warnings.begin(), warnings.begin(), warnings.end());
  return complete_snapshot(*files);
}

}  // namespace platoon
