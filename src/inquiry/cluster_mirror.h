#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "explain/jobs.h"
#include "live/watcher.h"

namespace platoon {

// False only if the server forbids listing all pods or the nodes.
bool may_read_cluster(kube::Client& client);

// Follows the objects that scheduling reads, decoded as the scheduler does. Thread-safe.
class ClusterMirror {
 public:
  // Returns once it has listed everything. With `ns` it has only that namespace, and no nodes.
  [[nodiscard]] static Result<std::unique_ptr<ClusterMirror>> open(
      kube::Client& client, const std::string& ns = "", const std::stop_token& stop = {});

  // As of the present time.
  Snapshot snapshot() const;
  NewsByUid news() const;
  // It grows with each change that could alter an answer.
  uint64_t version() const;

 private:
  void observe(Observation observation);

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Pod> pods_;
  std::map<std::pair<std::string_view, std::string>, std::shared_ptr<const void>> objects_;
  NewsByUid news_;
  std::vector<std::string> warnings_;
  std::set<std::string> listed_;
  uint64_t version_ = 0;
  std::list<Watcher> watchers_;
};

}  // namespace platoon
