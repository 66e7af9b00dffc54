#include "record/recorder.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include <fmt/core.h>

#include "kubeclient/reflector.h"
#include "record/anonymizer.h"
#include "record/collections.h"
#include "record/object_json.h"
#include "snapshot/recording_format.h"
#include "snapshot/snapshot_reader.h"

namespace platoon {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Without a sign of life for this long, a list is not going to end.
constexpr std::chrono::seconds kListPatience(90);

Time wall_time() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

struct WatchedChange {
  enum class Type { kChanged, kDeleted, kListed };

  Type type = Type::kChanged;
  const Collection* collection = nullptr;
  std::string key;
  std::unique_ptr<google::protobuf::Message> object;  // Null if it cannot be read.
  std::string problem;
  Time time;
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
    const auto change_of = [&](WatchedChange::Type type, const kube::Identity& id) {
      WatchedChange seen{type, &collection, id.ns + '/' + id.name};
      seen.object.reset(kind.prototype->New());
      return seen;
    };
    const auto changed = [&](const kube::Identity& id, std::string_view bytes, bool protobuf) {
      WatchedChange seen = change_of(WatchedChange::Type::kChanged, id);
      const Result<std::string> problem = parse_object({bytes, protobuf}, *seen.object);
      seen.problem = problem ? *problem : problem.error().message;
      trim_object(*seen.object);
      // A pod uses its node whatever else is wrong with it.
      if (!problem || (!problem->empty() && kind.kind != "Pod")) seen.object.reset();
      post(std::move(seen));
    };
    const auto deleted = [&](const kube::Identity& id) {
      WatchedChange seen = change_of(WatchedChange::Type::kDeleted, id);
      api::ObjectMeta& metadata = metadata_of(*seen.object);
      metadata.set_ns(id.ns);
      metadata.set_name(id.name);
      metadata.set_uid(id.uid);
      post(std::move(seen));
    };
    const auto listed = [&](int /*round*/) {
      post({WatchedChange::Type::kListed, &collection});
      if (!watches) done.request_stop();
    };
    kube::Reflector(client, {.path = kind.path(collection.version), .protobuf = !kind.is_optional},
                    {changed, deleted, listed})
        .run(done.get_token());
  }

  void post(WatchedChange seen) {
    const std::lock_guard lock(mutex_);
    seen.time = wall_time();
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
  Recorder(const RecordOptions& options, const RecordSink& sink) : options_(options), sink_(sink) {
    if (options.anonymize) anonymizer_.emplace(options.kept_names);
  }

  Result<void> write_snapshot(Watchers& watchers, size_t collections, const std::stop_token& stop) {
    std::map<Slot, WatchedChange> objects;
    for (std::set<const Collection*> listed; listed.size() < collections;) {
      std::deque<WatchedChange> news = watchers.take(SteadyClock::now() + kListPatience, stop);
      if (stop.stop_requested()) return fail("stopped before the snapshot was whole");
      if (news.empty()) return fail("the server stopped answering before the snapshot was whole");
      for (WatchedChange& seen : news) {
        const Slot slot(seen.collection, seen.key);
        if (seen.type == WatchedChange::Type::kListed) listed.insert(seen.collection);
        if (seen.type == WatchedChange::Type::kDeleted) objects.erase(slot);
        if (seen.type == WatchedChange::Type::kChanged && is_usable(seen))
          objects[slot] = std::move(seen);
      }
    }
    for (auto& [slot, seen] : objects) {
      if (anonymizer_) anonymizer_->study(*seen.object);
    }
    Result<void> written = mark(
        recording::kStart, wall_time(),
        fmt::format(R"(,"version":{},"anonymized":{})", recording::kVersion, options_.anonymize));
    for (auto& [slot, seen] : objects) {
      written = written.and_then([&, &seen = seen] { return sink_.write(line_of(seen)); });
    }
    counts.objects = std::ssize(objects);
    return written.and_then([&] { return mark(recording::kEvents, last_); }).and_then(sink_.flush);
  }

  Result<void> write_events(Watchers& watchers, const std::stop_token& stop) {
    const SteadyClock::time_point end = SteadyClock::now() + options_.duration;
    while (SteadyClock::now() < end && !stop.stop_requested()) {
      for (WatchedChange& seen : watchers.take(end, stop)) {
        if (!is_usable(seen)) continue;
        const std::string line = line_of(seen);
        if (line.empty()) continue;
        const bool is_gone = seen.type == WatchedChange::Type::kDeleted;
        if (Result<void> written = mark(is_gone ? recording::kDeleted : recording::kChanged,
                                        seen.time, R"(,"object":)" + line);
            !written)
          return written;
        ++counts.events;
      }
      if (Result<void> flushed = sink_.flush(); !flushed) return flushed;
    }
    return mark(recording::kEnd, options_.duration > Duration::zero() ? wall_time() : last_);
  }

  RecordCounts counts;

 private:
  using Slot = std::pair<const Collection*, std::string>;

  bool is_usable(const WatchedChange& seen) const {
    if (!seen.problem.empty()) {
      options_.warn(
          printable(fmt::format("{} {} is {}: {}", seen.collection->kind->kind, seen.key,
                                seen.object ? "recorded in part" : "skipped", seen.problem)));
    }
    return seen.object != nullptr;
  }

  // Empty if nothing that is recorded has changed.
  std::string line_of(WatchedChange& seen) {
    if (anonymizer_) anonymizer_->apply(*seen.object);
    const ObjectKind& kind = *seen.collection->kind;
    std::string line =
        object_json(*seen.object, kind.api_version(seen.collection->version), kind.kind);
    const Slot slot(seen.collection, seen.key);
    if (seen.type == WatchedChange::Type::kDeleted) return hashes_.erase(slot) > 0 ? line : "";
    const size_t hash = std::hash<std::string>()(line);
    size_t& last_hash = hashes_[slot];
    if (last_hash == hash) return "";
    last_hash = hash;
    return line;
  }

  Result<void> mark(std::string_view type, Time time, std::string_view rest = "") {
    // The clock may be set back.
    last_ = std::max(last_, time);
    return sink_.write(fmt::format(R"({{"{}":"{}","time":"{}"{}}})", recording::kMark, type,
                                   timestamp_text(last_), rest));
  }

  const RecordOptions& options_;
  const RecordSink& sink_;
  std::optional<Anonymizer> anonymizer_;
  std::map<Slot, size_t> hashes_;
  Time last_;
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
      .map([&] { return recorder.counts; });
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
