#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "kubeclient/client.h"
#include "snapshot/snapshot.h"

namespace platoon {

struct RecordOptions {
  Duration duration{};  // Of the events after the snapshot.
  bool anonymize = false;
  std::vector<std::string> kept_names;
  std::function<void(const std::string&)> warn;
};

struct RecordSink {
  std::function<Result<void>(std::string line)> write;
  // Called once the snapshot is whole, and after each batch of events.
  std::function<Result<void>()> flush;
};

struct RecordCounts {
  int64_t objects = 0;
  int64_t events = 0;
};

// Only lists and watches. A stop request ends it cleanly once the snapshot is whole, and is a
// failure before that.
[[nodiscard]] Result<RecordCounts> record(kube::Client& client, const RecordOptions& options,
                                          const RecordSink& sink, const std::stop_token& stop);

// The cluster as it is now, with the pods that its workloads have yet to make.
[[nodiscard]] Result<Snapshot> take_snapshot(kube::Client& client);

}  // namespace platoon
