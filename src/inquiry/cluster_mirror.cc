#include "inquiry/cluster_mirror.h"

#include <algorithm>

#include "model/workload.h"
#include "record/collections.h"

namespace platoon {
namespace {

// Without a sign of life for this long, a list is not going to end.
constexpr std::chrono::seconds kMirrorPatience(90);

}  // namespace

bool may_read_cluster(kube::Client& client) {
  return std::ranges::none_of(std::array{"pods", "nodes"}, [&](const std::string& plural) {
    return client
               .send(
                   {.path = "/api/v1/" + plural + "?limit=1", .timeout = std::chrono::seconds(20)})
               .status == 403;
  });
}

Result<std::unique_ptr<ClusterMirror>> ClusterMirror::open(kube::Client& client,
                                                           const std::string& ns,
                                                           const std::stop_token& stop) {
  auto mirror = std::make_unique<ClusterMirror>();
  ClusterMirror& self = *mirror;
  const auto warn = [&](const std::string& text) {
    // Most clusters lack most of the optional kinds, and no answer depends on it.
    if (ns.empty() && !text.starts_with(kAbsentKinds)) self.warnings_.push_back(text);
  };
  const Result<std::vector<Collection>> collections = find_collections(client, warn, stop, ns);
  if (!collections) return fail(collections.error());
  kube::Discovery unused(client);
  for (Source& source : sources(unused)) {
    const auto served = std::ranges::find_if(*collections, [&](const Collection& one) {
      return one.kind->path(one.kind->versions.front()) == source.options.path;
    });
    if (served == collections->end()) continue;
    const std::string path = served->path(ns);
    source.options.path = path;
    source.options.locate = nullptr;
    self.watchers_.emplace_back(
        client, std::move(source), [&self](Observation seen) { self.observe(std::move(seen)); },
        [&self, path](int /*round*/) {
          const std::lock_guard lock(self.mutex_);
          self.listed_.insert(path);
          self.changed_.notify_all();
        });
  }
  std::unique_lock lock(self.mutex_);
  const auto is_whole = [&] { return self.listed_.size() == self.watchers_.size(); };
  for (uint64_t seen = 0; !self.changed_.wait_for(lock, stop, kMirrorPatience, is_whole);) {
    if (stop.stop_requested() || std::exchange(seen, self.version_) == self.version_)
      return fail("the server stopped answering before all was listed");
  }
  return mirror;
}

void ClusterMirror::observe(Observation observation) {
  const std::lock_guard lock(mutex_);
  Event& event = observation.event;
  const auto put = [&](auto& all, const std::string& key, auto& value) {
    auto& known = all[key];
    version_ += known == value ? 0 : 1;
    known = std::move(value);
  };
  if (auto* node = std::get_if<Node>(&event)) return put(nodes_, node->name, *node);
  if (auto* pod = std::get_if<Pod>(&event)) {
    PodNews news{observation.wait_reason, observation.wait_message, observation.outlook};
    if (pod->node_name.empty()) {
      put(news_, pod->uid, news);
    } else {
      news_.erase(pod->uid);
    }
    return put(pods_, pod->uid, *pod);
  }
  ++version_;
  if (const auto* gone = std::get_if<NodeDeleted>(&event)) nodes_.erase(gone->name);
  if (const auto* gone = std::get_if<PodDeleted>(&event)) {
    pods_.erase(gone->uid);
    news_.erase(gone->uid);
  }
  // With a KindAccess the engine would wait for answers that only the scheduler gets.
  const auto* change = std::get_if<ObjectChange>(&event);
  if (change == nullptr || change->is<KindAccess>()) return;
  objects_[{change->kind, change->key}] = change->object;
  if (!change->object) objects_.erase({change->kind, change->key});
}

Snapshot ClusterMirror::snapshot() const {
  Snapshot snapshot{.now = std::chrono::floor<Duration>(std::chrono::system_clock::now())};
  const std::lock_guard lock(mutex_);
  snapshot.warnings = warnings_;
  for (const auto& [name, node] : nodes_) snapshot.nodes.push_back(node);
  snapshot.pods.reserve(pods_.size());
  for (const auto& [uid, pod] : pods_) snapshot.pods.push_back(pod);
  for (const auto& [key, object] : objects_)
    snapshot.objects.push_back({key.first, key.second, object});
  return snapshot;
}

NewsByUid ClusterMirror::news() const {
  const std::lock_guard lock(mutex_);
  return news_;
}

uint64_t ClusterMirror::version() const {
  const std::lock_guard lock(mutex_);
  return version_;
}

}  // namespace platoon
