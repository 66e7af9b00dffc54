#include "sim/device_gpus.h"

#include <map>

#include "plugins/devices/device_ledger.h"

namespace platoon {
namespace {

class DeviceCounter {
 public:
  explicit DeviceCounter(const SchedulerOptions& options) {
    if (const auto* own = dynamic_cast<const DeviceLedger*>(options.profiles[0].devices))
      ledger_.inventory.gpu_drivers = own->inventory.gpu_drivers;
  }

  void observe(const ObjectChange& change) {
    if (const auto pattern = change.as<DeviceClaimTemplate>()) templates_[change.key] = pattern;
    const auto claim = change.as<DeviceClaim>();
    const bool is_freed = claim && !claim->allocation && ledger_.find(change.key) != nullptr;
    if (change.object && !is_freed) ledger_.observe(change);
  }

  void state(Node& node) { ledger_.describe(node); }

  void state(Pod& pod) {
    if (!pod.asks_for_devices()) return;
    const SharedList<DeviceClaimUse> uses = pod.device_claims;
    std::vector<DeviceClaimUse> made = uses;
    for (DeviceClaimUse& use : made) {
      const auto pattern = templates_.find(pod.ns + '/' + use.pattern);
      if (!use.claim.empty() || pattern == templates_.end()) continue;
      use.claim = pod.uid + '/' + use.name;
      observe(
          ObjectChange::of(pod.ns + '/' + use.claim, DeviceClaim{.wish = pattern->second->wish}));
    }
    pod.device_claims = std::move(made);
    ledger_.describe(pod, [&](const std::string& claim) {
      return payers_.try_emplace(claim, pod.uid).first->second == pod.uid;
    });
    pod.device_claims = uses;
  }

  void state(Snapshot& snapshot) {
    for (Node& node : snapshot.nodes) state(node);
    // A shared claim counts with a pod that runs.
    for (const bool is_bound : {true, false}) {
      for (Pod& pod : snapshot.pods) {
        if (pod.node_name.empty() != is_bound) state(pod);
      }
    }
  }

 private:
  DeviceLedger ledger_;
  std::map<std::string, std::shared_ptr<const DeviceClaimTemplate>> templates_;
  std::map<std::string, std::string> payers_;  // By claim, the uid.
};

}  // namespace

void state_device_gpus(Snapshot& snapshot, const SchedulerOptions& options) {
  DeviceCounter counter(options);
  for (const ObjectChange& change : snapshot.objects) counter.observe(change);
  counter.state(snapshot);
}

void state_device_gpus(Recording& recording, const SchedulerOptions& options) {
  DeviceCounter counter(options);
  for (const ObjectChange& change : recording.start.objects) counter.observe(change);
  for (const TimedEvent& timed : recording.events) {
    if (const auto* change = std::get_if<ObjectChange>(&timed.event)) counter.observe(*change);
  }
  counter.state(recording.start);
  for (TimedEvent& timed : recording.events) {
    if (auto* node = std::get_if<Node>(&timed.event)) counter.state(*node);
    if (auto* pod = std::get_if<Pod>(&timed.event)) counter.state(*pod);
  }
}

}  // namespace platoon
