#pragma once

#include <functional>

#include "console/feed.h"
#include "inquiry/cluster_mirror.h"

namespace platoon::console {

// The client and the mirror must outlast the feed.
struct LiveSources {
  kube::Client& client;
  const ClusterMirror& mirror;
  std::string ns;
  bool is_one_namespace = false;
  std::function<Moment()> look;  // Called by one thread at a time.
  std::function<Result<DailyUsage>(Day first, Day last)> usage;
};

// While the API server is gone, it keeps the last moment that it saw.
std::unique_ptr<Feed> follow_cluster(LiveSources sources);

}  // namespace platoon::console
