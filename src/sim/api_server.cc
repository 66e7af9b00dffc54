#include "sim/api_server.h"

namespace platoon {

void ApiServer::apply(Event event) {
  if (const auto* change = std::get_if<ObjectChange>(&event)) {
    if (change->object) {
      objects_[change->kind][change->key] = change->object;
    } else {
      objects_[change->kind].erase(change->key);
    }
  } else if (!cache_) {
    if (const auto* node = std::get_if<Node>(&event)) nodes_[node->name] = *node;
    if (const auto* gone = std::get_if<NodeDeleted>(&event)) nodes_.erase(gone->name);
    if (const auto* pod = std::get_if<Pod>(&event)) pods_[pod->uid] = *pod;
    if (const auto* gone = std::get_if<PodDeleted>(&event)) pods_.erase(gone->uid);
  }
  watch_(std::move(event));
}

void ApiServer::put_claim(const std::string& key, DeviceClaim claim) {
  // The prefix keeps it apart from the versions of a snapshot.
  claim.version = "offline-" + std::to_string(++version_);
  apply(ObjectChange::of(key, std::move(claim)));
}

ApiServer::Status ApiServer::bind(const Bind& bind, Time now) {
  const Pod* stored = find_pod(bind.pod.uid);
  if (stored == nullptr) return kNotFound;
  if (!stored->node_name.empty()) return kConflict;
  Pod pod = *stored;
  pod.node_name = bind.node;
  pod.started = now;
  pod.started_with = bind.started_with;
  pod.nominated_node.clear();
  pod.extended_requests.clear();
  apply(std::move(pod));
  return kOk;
}

ApiServer::Status ApiServer::edit_pod(const std::string& uid,
                                      const std::function<void(Pod&)>& edit) {
  const Pod* stored = find_pod(uid);
  if (stored == nullptr) return kNotFound;
  Pod pod = *stored;
  // A cache counts a victim as terminating before it is evicted.
  if (cache_ && !pod.leaves_by) pod.terminating = false;
  edit(pod);
  apply(std::move(pod));
  return kOk;
}

ApiServer::Status ApiServer::write(const StartNote& note) {
  return edit_pod(note.pod.uid, [&](Pod& pod) { pod.started_with = note.started_with; });
}

ApiServer::Status ApiServer::write(const NoticeWrite& notice) {
  return edit_pod(notice.pod.uid, [&](Pod& pod) { pod.evict_at = notice.evict_at; });
}

ApiServer::Status ApiServer::report_checkpoint(const std::string& uid, Time time) {
  return edit_pod(uid, [&](Pod& pod) { pod.checkpoint = time; });
}

ApiServer::Status ApiServer::evict(const std::string& uid, Duration grace_period, Time now) {
  const Pod* stored = find_pod(uid);
  if (stored == nullptr) return kNotFound;
  if (stored->node_name.empty() || grace_period == Duration::zero()) {
    apply(PodDeleted{uid});
  } else if (!stored->leaves_by) {
    Pod pod = *stored;
    pod.terminating = true;
    pod.leaves_by = now + grace_period;
    apply(std::move(pod));
  }
  return kOk;
}

ApiServer::Status ApiServer::write(const ClaimWrite& write) {
  if (write.step == ClaimWrite::Step::kTellPod) {
    const Pod* stored = find_pod(write.consumers[0].uid);
    if (stored == nullptr) return kNotFound;
    Pod pod = *stored;
    pod.extended_claim = write.name;
    apply(std::move(pod));
    return kOk;
  }
  const std::string key = write.ns + '/' + write.name;
  const auto* claim = find<DeviceClaim>(key);
  if (write.step != ClaimWrite::Step::kCreate) {
    if (claim == nullptr) return kNotFound;
    if (claim->version != write.version) return kConflict;
    if (claim->allocation && write.allocation) return kInvalid;
  }
  put_claim(key, write.applied_to(claim));
  return kOk;
}

const Pod* ApiServer::find_pod(const std::string& uid) const {
  if (cache_) return cache_(uid);
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : &found->second;
}

const ApiServer::Objects& ApiServer::objects_of(std::string_view kind) const {
  static const Objects none;
  const auto found = objects_.find(kind);
  return found == objects_.end() ? none : found->second;
}

std::vector<Event> ApiServer::list() const {
  std::vector<Event> all;
  for (const auto& [kind, objects] : objects_) {
    for (const auto& [key, object] : objects) all.emplace_back(ObjectChange{kind, key, object});
  }
  for (const auto& [uid, pod] : pods_) all.emplace_back(pod);
  for (const auto& [name, node] : nodes_) all.emplace_back(node);
  return all;
}

}  // namespace platoon
