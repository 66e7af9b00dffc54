#pragma once

// All that the engine decides. The driver carries it out.

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/devices.h"
#include "model/hardware/health.h"
#include "model/hardware/provisioning.h"
#include "model/time.h"
#include "scheduler/diagnosis/diagnosis.h"
#include "scheduler/move_history.h"
#include "scheduler/usage.h"
#include "scheduler/wait_reason.h"

namespace platoon {

struct PodRef {
  std::string uid;
  std::string ns;
  std::string name;
  std::string group;      // "namespace/name"; empty for a lone pod.
  std::string profile;    // The scheduler name.
  std::string pod_group;  // The key of the group object that it needs, if any.
  std::string queue;

  std::string key() const { return ns + '/' + name; }
};

struct Bind {
  PodRef pod;
  std::string node;
  // What the pod's group got, such as "1 block, 2 racks, 4 nodes; weakest link NV2". May be empty.
  std::string locality;
  Duration waited{};          // Since the pod was made.
  bool starts_group = false;  // No member was placed before.
  int started_with = 0;       // The minimum to note on a member of a gang.
};

// Asks whether an owner that has not been seen exists. If it does not, report OwnerAbsent.
struct OwnerCheck {
  std::string key;   // Of the Workload.
  std::string path;  // Its kind's.
  Time pods_until;
};

// Lowers the minimum that a bind has noted, once the gang runs with less.
struct StartNote {
  PodRef pod;
  int started_with = 0;
};

// Sets a pod's annotation `evict-at`, or with Time::min() removes it.
struct NoticeWrite {
  PodRef pod;
  Time evict_at;
};

// A pod whose reason or message differs from what the engine last said of it.
struct Wait {
  PodRef pod;
  WaitStatus status;  // The diagnosis in words.
  std::string nominated_node;
  std::shared_ptr<const Diagnosis> diagnosis;
};

// Starts the binding of a claim that waits for its first consumer.
struct VolumeWrite {
  std::string ns;
  std::string claim;
  std::string claim_uid;
  std::string volume;   // The one to promise to the claim. If empty, one is to be made...
  std::string node;     // ...for this node.
  std::string version;  // Of the object that is written: the volume, or else the claim.

  std::string key() const { return claim_uid + ' ' + volume + ' ' + version; }
};

// One step on the way to a resource claim that is allocated and reserved, or back.
struct ClaimWrite {
  enum class Step { kCreate, kProtect, kSetStatus, kTellPod };

  std::string ns;
  std::string name;
  std::string version;  // The write fails on any other.
  Step step = Step::kSetStatus;
  std::vector<DeviceConsumer> consumers;  // For kCreate and kTellPod, the pod.
  DeviceWish wish;
  std::vector<std::string> finalizers;
  std::optional<DeviceAllocation> allocation;  // If it is new.
  bool frees = false;
  std::vector<ExtendedRequest> mappings;
  std::string api_version;  // The driver knows which the server has.

  static ClaimWrite to(const std::string& key, std::string version, Step step) {
    return {key.substr(0, key.find('/')), key.substr(key.find('/') + 1), std::move(version), step};
  }
  std::string key() const {
    return ns + '/' + name + ' ' + version + ' ' + std::to_string(static_cast<int>(step));
  }
  // What an API server makes of it, but for the version. `claim` is null for kCreate.
  DeviceClaim applied_to(const DeviceClaim* claim) const {
    if (step == Step::kCreate)
      return {.uid = key(), .controller_uid = consumers[0].uid, .wish = wish};
    DeviceClaim result = *claim;
    if (step == Step::kProtect) result.finalizers = finalizers;
    if (step == Step::kSetStatus) result.consumers = consumers;
    if (allocation || frees) result.allocation = allocation;
    return result;
  }
};

// What must be written before a group can be bound.
using Preparation = std::variant<VolumeWrite, ClaimWrite>;

struct Victim {
  PodRef pod;
  std::string node;
  bool ends_gang = false;  // Its gang goes whole, so once one member has gone, all must.
  std::string new_node;    // For a move: where its successor has a seat.
};

// Pods that are to be evicted all or none.
struct Eviction {
  enum class Cause { kPreemption, kReclaim, kRollback, kEvacuation, kMove };

  Cause cause = Cause::kPreemption;
  std::string beneficiary;  // "namespace/name" of a gang or a lone pod.
  std::string message;
  std::vector<Victim> victims;
  uint64_t id = 0;
  Duration notice{};  // The longest that a victim gets first.
};

inline bool has_taker(Eviction::Cause cause) {
  return cause == Eviction::Cause::kPreemption || cause == Eviction::Cause::kReclaim;
}

// Something that people should hear of. It is about a pod and its gang, or else about a node, or
// else about the settings.
struct Notice {
  enum class Kind {
    kRepaired,
    kRolledBack,
    kLeftShort,
    kNodeNotReady,
    kEvictionsCount,
    kConflict,
    kRejected,
    kNodeSetAside,
    kReserved,
    kQueueMisconfigured,
    kMarkIgnored,
    kNodeUnhealthy,
    kNodeSuspected,
    kExclusionLimit,
    kEvictionNotice,
    kNoticeWithdrawn,
    kNodesRequested,
    kNodesNotProvided
  };

  Kind kind;
  PodRef pod;
  std::string node;
  std::string message;
};

struct Plan {
  std::vector<Bind> binds;  // In the order of the decisions; a group's are adjacent.
  std::vector<Wait> waits;
  std::vector<Preparation> preparations;  // Repeated in each cycle until their effect is seen.
  std::vector<Eviction> evictions;
  // The ids of evictions that are no longer needed. Report each victim that stays as
  // EvictionFailed.
  std::vector<uint64_t> withdrawals;
  std::vector<NoticeWrite> eviction_notices;  // Repeated until their effect is seen.
  std::vector<StartNote> notes;
  std::vector<OwnerCheck> owner_checks;
  std::vector<Notice> notices;
  std::vector<FinishedJob> finished;
  std::shared_ptr<const FaultHistory> fault_history;  // To be stored. Null if it has not changed.
  std::shared_ptr<const MoveHistory> move_history;    // Likewise.
  std::shared_ptr<const NodeDemand> node_demand;      // Null if it has not changed.
  // When the next cycle is due if no event comes first.
  std::optional<Time> wake_at;
  bool is_unfinished = false;  // It is that of a step which has left work, so the next is due now.
};

}  // namespace platoon
