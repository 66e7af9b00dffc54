#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/demand.h"
#include "model/devices.h"
#include "model/images.h"
#include "model/labels.h"
#include "model/marks/lineage.h"
#include "model/pod_affinity.h"
#include "model/storage.h"
#include "model/time.h"

namespace platoon {

// kActive covers the phases Pending, Running and Unknown, which scheduling treats alike.
enum class PodPhase : uint8_t { kActive, kSucceeded, kFailed };

// What a disruption budget makes of an active pod that is bound.
enum class PodHealth : uint8_t { kReady, kUnready, kPending };

// What a pod's fields were before it took on the marks of its owners.
struct OwnMarks {
  struct Fields {
    Labels labels;
    Labels annotations;
    Labels node_selector;
    std::string queue;
    SharedText unsupported;
    std::optional<Duration> runtime;
    RequiredLink required_link = RequiredLink::kAny;
    bool accepts_eviction = false;
    bool never_preempts = false;

    bool operator==(const Fields&) const = default;
  };

  std::shared_ptr<const Fields> fields;  // Null if it has taken on none.

  bool operator==(const OwnMarks& other) const {
    return fields && other.fields ? *fields == *other.fields : fields == other.fields;
  }
};

// What scheduling needs of a Pod. Status updates that do not bear on it leave it equal.
// Whatever can be large in a template is shared, so a copy costs the same for every pod.
struct Pod {
  std::string uid;
  std::string ns;
  std::string name;
  Time created;
  Labels labels;
  Labels annotations;  // Without long values.
  Shared<Controller> controller;
  OwnMarks own_marks;

  std::string scheduler_name;
  std::string node_name;  // Empty until it is bound.
  PodPhase phase = PodPhase::kActive;
  bool terminating = false;
  PodHealth health = PodHealth::kReady;
  bool has_unhealthy_device = false;
  bool was_disrupted = false;  // Its status says that an eviction or a shutdown ends it.
  int32_t priority = 0;
  SharedText priority_class;
  int started_with = 0;  // The minimum that its gang started with, if its bind has noted one.
  bool never_preempts = false;
  bool accepts_eviction = false;  // In return it may use reserved nodes.
  bool is_placeholder = false;    // It only keeps room, for a pod that is not there.
  Time started;                   // When it was bound.
  Time finished = Time::min();    // When its last container ended, if it has and says so.
  // These two change while it runs, so they are kept apart from the annotations that state them.
  Time checkpoint = Time::min();
  Time evict_at = Time::min();
  std::optional<Time> leaves_by;    // When the grace period of a terminating pod ends.
  std::optional<Duration> runtime;  // Its declared upper limit.
  std::string queue;                // As its marks name it.
  SharedText user;                  // Likewise.
  std::string nominated_node;       // Where room is being made for it.
  SharedText rejection;  // The reason, if it failed because its kubelet would not admit it.
  SharedList<std::string> gates;

  Demand demand;
  SharedList<PreferredNodes> preferred_nodes;
  SharedList<ImageId> images;  // One for each container.
  SharedList<ImageId> volume_images;
  // Once the pod is bound, these three also affect where other pods may go.
  SharedList<PodAffinityTerm> affinity;
  SharedList<PodAffinityTerm> anti_affinity;
  SharedList<WeightedTerm> preferred_pods;
  SharedList<SpreadConstraint> spread;
  SharedList<ClaimUse> claims;
  SharedList<Disk> disks;
  SharedList<DeviceClaimUse> device_claims;
  SharedList<ExtendedRequest> extended_requests;  // Empty once the pod is bound.
  SharedText extended_claim;                      // The claim that serves those, if any does.
  // The devices that it asks for by the name of their class. No node counts these as a resource.
  SharedResources class_requests;
  bool needs_clique = false;  // Its claims require one NVLink domain for the whole gang.
  // Why platoon cannot place this pod anywhere: a hard constraint that it cannot honour, or a
  // field that it cannot read. A whole sentence without the full stop; empty for most pods.
  SharedText unsupported;
  // Set offline if `unsupported` is about a ResourceQuota that would refuse the pod.
  bool is_over_quota = false;

  std::string key() const { return ns + '/' + name; }
  const std::string& user_name() const { return user.empty() ? ns : user.get(); }
  bool asks_for_devices() const { return !device_claims.empty() || !class_requests.empty(); }
  // A DaemonSet's pod, or the mirror of a static one.
  bool belongs_to_node() const {
    return (controller && (controller->kind == "DaemonSet" || controller->kind == "Node")) ||
           annotations.contains("kubernetes.io/config.mirror");
  }
  // Call this on a copy that stands for a new pod, which will get claims of its own.
  void forget_made_claims() {
    extended_claim.clear();
    device_claims.edit([](std::vector<DeviceClaimUse>& uses) {
      for (DeviceClaimUse& use : uses) {
        if (!use.pattern.empty()) use.claim.clear();
      }
    });
  }
  bool operator==(const Pod&) const = default;
};

// The Deployment behind the pod's ReplicaSet, or empty.
inline std::string deployment_of(const Pod& pod) {
  const auto hash = pod.labels.find("pod-template-hash");
  if (!hash || !pod.controller || pod.controller->kind != "ReplicaSet") return "";
  const std::string& name = pod.controller->name;
  return name.ends_with('-' + std::string(*hash)) ? name.substr(0, name.size() - hash->size() - 1)
                                                  : "";
}

}  // namespace platoon
