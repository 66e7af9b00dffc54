#pragma once

// Where the console gets its cluster from: an API server, or files.

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "explain/jobs.h"
#include "snapshot/snapshot_reader.h"

namespace platoon::console {

// The cluster at one time.
struct Moment {
  Snapshot snapshot;
  OptionsFactory options;
  // Set if the snapshot is of one namespace, so that only the scheduler's notes can answer.
  std::optional<NewsByUid> news;
};

// Any thread may call its methods.
class Feed {
 public:
  struct Status {
    std::string kind;   // "cluster", "snapshot" or "recording".
    std::string title;  // The server, or the files.
    std::string ns;     // The user's own.
    bool is_one_namespace = false;
    std::string version;  // It changes whenever an answer may have.
    std::string problem;  // Why the API server cannot be reached.
    // The span of a recording.
    std::optional<Time> from;
    std::optional<Time> until;
  };

  virtual ~Feed() = default;

  // It never waits.
  virtual Status status() const = 0;
  // Only a recording heeds `at`.
  virtual std::shared_ptr<const Moment> moment(std::optional<Time> at) = 0;
  // That of the last `days`, up to `at` likewise.
  virtual Result<DailyUsage> usage(int days, std::optional<Time> at) = 0;
  // What the API server admits a new pod by: classes, limit ranges and quotas.
  virtual SnapshotFiles admission(const std::stop_token& stop) = 0;
};

}  // namespace platoon::console
