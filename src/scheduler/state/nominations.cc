#include "scheduler/state/nominations.h"

#include <algorithm>

#include "scheduler/state/cluster.h"

namespace platoon {
namespace {

struct Newcomer {
  int32_t priority = 0;
  Resources requests;
  std::vector<HostPort> host_ports;

  auto operator<=>(const Newcomer&) const = default;
};

}  // namespace

class Nominations::LeavesRoom final : public Constraint {
 public:
  LeavesRoom(Newcomer pod, const Nominations& all) : pod_(std::move(pod)), all_(all) {
    set_amount(pod_.requests, kPods, 1);
  }

  Fit filter(const NodeState& node) const override {
    const auto [first, last] = all_.by_node_.equal_range(node.node().name);
    std::map<ResourceId, __int128_t> kept;
    for (auto entry = first; entry != last; ++entry) {
      const Nominee& nominee = *entry->second;
      if (nominee.pod.priority < pod_.priority) continue;
      if (conflict(nominee.pod.demand.host_ports, pod_.host_ports)) return Fit::no();
      for (const Amount& request : nominee.requests) kept[request.id] += request.value;
    }
    if (kept.empty()) return Fit::yes();
    __int128_t room = Fit::kAnyNumber;
    for (const auto& [name, amount] : pod_.requests) {
      const auto id = all_.ids_.find(name);
      // A resource that the node does not offer is either ignored, or rules it out already.
      if (id == all_.ids_.end() || !kept.contains(id->second) || node.allocatable(id->second) == 0)
        continue;
      room = std::clamp<__int128_t>((node.free(id->second) - kept[id->second]) / amount, 0, room);
    }
    return {static_cast<int>(room)};
  }

  std::string rejection(const NodeState& /*node*/) const override {
    return "node(s) were nominated for a pod of another scheduler";
  }

 private:
  Newcomer pod_;
  const Nominations& all_;
};

struct Nominations::Rules : RulePool<Newcomer, LeavesRoom> {};

Nominations::Nominations() : rules_(std::make_unique<Rules>()) {}
Nominations::~Nominations() = default;

std::vector<std::string> Nominations::set(const std::string& uid, std::optional<Pod> pod,
                                          Cluster& cluster) {
  std::vector<std::string> nodes;
  if (const auto known = by_uid_.find(uid); known != by_uid_.end()) {
    const Pod& old = known->second.pod;
    if (pod == old) return nodes;
    nodes.push_back(old.nominated_node);
    auto entry = by_node_.lower_bound(old.nominated_node);
    while (entry->second != &known->second) ++entry;
    by_node_.erase(entry);
    priorities_.erase(priorities_.find(old.priority));
    by_uid_.erase(known);
  }
  if (!pod) return nodes;
  Nominee& added = by_uid_[uid];
  added.requests = cluster.amounts_of(pod->demand);
  added.pod = *std::move(pod);
  nodes.push_back(added.pod.nominated_node);
  by_node_.emplace(added.pod.nominated_node, &added);
  priorities_.insert(added.pod.priority);
  ids_.try_emplace(std::string(kPods), ResourceId::kPods);
  for (const Resource& request : added.pod.demand.requests)
    ids_.try_emplace(request.name, cluster.resource_id(request.name));
  return nodes;
}

void Nominations::list_resources(absl::flat_hash_set<ResourceId>& in_use) {
  for (const auto& [uid, nominee] : by_uid_) {
    for (const Amount& request : nominee.requests) in_use.insert(request.id);
  }
  std::erase_if(ids_, [&](const auto& entry) { return !in_use.contains(entry.second); });
}

std::vector<Pod> Nominations::pods() const {
  std::vector<Pod> all;
  all.reserve(by_uid_.size());
  for (const auto& [uid, nominee] : by_uid_) all.push_back(nominee.pod);
  return all;
}

Constraints Nominations::constrain(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  if (priorities_.empty()) return {};
  return for_each_pod<Constraints>(pods, [&](const Pod& pod) -> Constraints::value_type {
    if (pod.priority > *priorities_.rbegin()) return nullptr;
    return rules_->get({pod.priority, pod.demand.requests, pod.demand.host_ports}, *this);
  });
}

}  // namespace platoon
