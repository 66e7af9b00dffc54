#include "console/file_feed.h"

#include <fmt/format.h>

#include "explain/usage.h"

namespace platoon::console {
namespace {

// Objects by name, in the order of their arrival.
template <class T>
class Present {
 public:
  void put(const std::string& name, const T* value) { all_.put(name, value); }

  std::vector<T> copies() const {
    std::vector<T> found;
    for (const T* value : all_.values) {
      if (value != nullptr) found.push_back(*value);
    }
    return found;
  }

 private:
  Named<const T*> all_;
};

Snapshot snapshot_at(const Recording& recording, Time time) {
  if (recording.events.empty() && time == recording.start.now) return recording.start;
  Present<Node> nodes;
  Present<Pod> pods;
  Present<ObjectChange> objects;
  const auto change = [&](const ObjectChange& one) {
    objects.put(fmt::format("{}/{}", one.kind, one.key), one.object ? &one : nullptr);
  };
  for (const Node& node : recording.start.nodes) nodes.put(node.name, &node);
  for (const Pod& pod : recording.start.pods) pods.put(pod.uid, &pod);
  for (const ObjectChange& one : recording.start.objects) change(one);
  for (const auto& [when, event] : recording.events) {
    if (when > time) break;
    if (const auto* node = std::get_if<Node>(&event)) nodes.put(node->name, node);
    if (const auto* gone = std::get_if<NodeDeleted>(&event)) nodes.put(gone->name, nullptr);
    if (const auto* pod = std::get_if<Pod>(&event)) pods.put(pod->uid, pod);
    if (const auto* gone = std::get_if<PodDeleted>(&event)) pods.put(gone->uid, nullptr);
    if (const auto* one = std::get_if<ObjectChange>(&event)) change(*one);
  }
  return {nodes.copies(),           pods.copies(),        objects.copies(), time,
          recording.start.warnings, recording.start.gates};
}

class FileFeed final : public Feed {
 public:
  FileFeed(Status status, Recording recording, SnapshotFiles& files, OptionsFactory options)
      : status_(std::move(status)),
        recording_(std::move(recording)),
        admission_(std::move(files.admission)),
        quotas_(std::move(files.quotas)),
        options_(std::move(options)) {
    if (recording_.end == recording_.start.now) return;
    status_.kind = "recording";
    status_.from = recording_.start.now;
    status_.until = recording_.end;
  }

  Status status() const override { return status_; }

  std::shared_ptr<const Moment> moment(std::optional<Time> at) override {
    const Time time = std::clamp(at.value_or(Time::min()), recording_.start.now, recording_.end);
    return std::make_shared<Moment>(Moment{snapshot_at(recording_, time), options_});
  }

  Result<DailyUsage> usage(int days, std::optional<Time> at) override {
    const Time until = std::clamp(at.value_or(Time::max()), recording_.start.now, recording_.end);
    const Time since = std::chrono::floor<std::chrono::days>(until) - std::chrono::days(days - 1);
    return usage_of(recording_, options_(), std::max(since, Time()), at ? until : Time::max()).days;
  }

  SnapshotFiles admission(const std::stop_token& /*stop*/) override {
    return {.admission = admission_, .quotas = quotas_};
  }

 private:
  Status status_;
  Recording recording_;
  AdmissionObjects admission_;
  Quotas quotas_;
  OptionsFactory options_;
};

}  // namespace

Result<std::unique_ptr<Feed>> open_files(const std::vector<std::string>& paths,
                                         std::optional<Time> now, const std::string& ns,
                                         OptionsFactory options) {
  Result<SnapshotFiles> files = read_snapshot_files(paths, Events::kKeep);
  if (!files) return fail(files.error());
  Result<Recording> recording = complete_recording(*files, now);
  if (!recording) return fail(recording.error());
  Feed::Status status{.kind = "snapshot",
                      .title = fmt::format("{}", fmt::join(paths, ", ")),
                      .ns = ns.empty() ? "default" : ns};
  return std::make_unique<FileFeed>(std::move(status), *std::move(recording), *files,
                                    std::move(options));
}

}  // namespace platoon::console
