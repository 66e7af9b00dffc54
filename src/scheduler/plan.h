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

// Starts the binding of a claim that waits for its first consumer.
struct VolumeWrite {
  std::string ns;
  std::string claim;
  std::string claim_uid;
  std::string volume;   // The one to promise to the claim. If empty, one is to be made...
  std::string node;     // ...for this node.
  std::string version;  // Of the object that is written: the volume, or else the claim.
};

struct Plan {
  std::vector<Bind> binds;  // In the order of the decisions; a group's are adjacent.
  std::vector<Wait> waits;
  // Repeated in each cycle until their effect is seen.
  std::vector<VolumeWrite> volume_writes;
  // When the next cycle is due if no event comes first.
  std::optional<Time> wake_at;
};

}  // namespace platoon
