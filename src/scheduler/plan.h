#pragma once

// All that the engine decides. The driver carries it out.

#include <optional>
#include <string>
#include <vector>

#include "model/time.h"
#include "scheduler/wait_reason.h"

namespace platoon {

struct PodRef {
  std::string uid;
  std::string ns;
  std::string name;
  std::string group;      // "namespace/name"; empty for a lone pod.
  std::string profile;    // The scheduler name.
  std::string pod_group;  // The name of the PodGroup that it needs, if any.

  std::string key() const { return ns + '/' + name; }
};

struct Bind {
  PodRef pod;
  std::string node;
  // What the pod's group got, such as "1 block, 2 racks, 4 nodes; weakest link NV2". May be empty.
  std::string locality;
};

// A pod whose reason or message differs from what the engine last said of it.
struct Wait {
  PodRef pod;
  WaitStatus status;
};

struct Plan {
  std::vector<Bind> binds;  // In the order of the decisions; a group's are adjacent.
  std::vector<Wait> waits;
  // When the next cycle is due if no event comes first.
  std::optional<Time> wake_at;
};

}  // namespace platoon
