#pragma once

// A cluster read from files, as it would be once the API server and the controllers had seen them.

#include <optional>
#include <string>
#include <vector>

#include "codec/timestamp.h"
#include "model/node.h"
#include "model/object.h"
#include "model/pod.h"
#include "model/pod_group.h"
#include "model/result.h"
#include "model/time.h"

namespace platoon {

// A scheduling gate that a controller takes off some pods once others have their nodes.
struct PodGate {
  struct Need {
    std::string label;
    std::string value;
    int64_t pods = 0;  // So many with this label must be bound.
  };

  std::string ns;
  std::string name;
  // The label of the pods that have it.
  std::string label;
  std::string value;
  std::vector<Need> needs;
  // What the pods gain as it opens.
  Labels new_labels;
  Labels new_annotations;
};

struct Snapshot {
  // In the order read. Names are unique, and every pod and group has a uid.
  std::vector<Node> nodes;
  std::vector<Pod> pods;  // Those of the files, then those that workloads would make.

  std::vector<ObjectChange> objects;
  // The latest time in the files. Objects without a creation time were created 1, 2, ...
  // microseconds after it.
  Time now;
  std::vector<std::string> warnings;
  std::vector<PodGate> gates;
};

// Each path is a file, a folder or "-" for standard input. `now` replaces the snapshot's own time;
// parse_timestamp() reads one. Every error is bad input, and names the file, place and cause.
[[nodiscard]] Result<Snapshot> load_snapshot(const std::vector<std::string>& paths,
                                             std::optional<Time> now = std::nullopt);

}  // namespace platoon
