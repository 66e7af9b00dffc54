#include <fmt/format.h>

#include <algorithm>

#include "plugins/volumes/storage.h"
#include "plugins/volumes/volume_plugins.h"

namespace platoon {
namespace {

// Few nodes have volumes for more pods. Beyond this number the filter is asked again.
constexpr int kMostCounted = 16;

struct Needs {
  std::string obstacle;
  std::set<NodeSelector> affinities;  // Of its bound volumes.
  std::vector<OpenClaim> open;
  bool is_contested = false;
  Ties ties;

  auto operator<=>(const Needs&) const = default;
};

class HasVolumes final : public Constraint {
 public:
  HasVolumes(const Needs& needs, const Storage& storage)
      : Constraint(needs.ties), needs_(needs), storage_(storage) {}

  Fit filter(const NodeState& node) const override {
    if (!needs_.obstacle.empty() || !is_reached(node.node())) return Fit::no();
    std::set<std::string> taken;
    for (int pods = 0; pods < kMostCounted; ++pods) {
      const Storage::Match match = storage_.match(needs_.open, node.node(), taken);
      if (match.shortfall != Storage::Shortfall::kNone) return {pods};
      const size_t before = taken.size();
      for (size_t i = 0; i < needs_.open.size(); ++i) {
        if (needs_.open[i].key.empty() && !match.volumes[i].empty()) taken.insert(match.volumes[i]);
      }
      if (taken.size() == before) break;
    }
    return Fit::yes();
  }

  std::string rejection(const NodeState& node) const override {
    if (!is_reached(node.node())) return "node(s) didn't match PersistentVolume's node affinity";
    return storage_.match(needs_.open, node.node()).shortfall == Storage::Shortfall::kNoCapacity
               ? "node(s) did not have enough free storage"
               : "node(s) didn't find available persistent volumes to bind";
  }

  std::optional<Hosts> only_hosts() const override { return only_hosts_of(needs_.affinities); }
  std::string obstacle() const override { return needs_.obstacle; }
  uint64_t epoch() const override {
    return needs_.open.empty() ? 0 : storage_.version() + fingerprint();
  }

  uint64_t fingerprint() const override {
    uint64_t mixed = needs_.is_contested ? storage_.fingerprint() : 0;
    for (const OpenClaim& claim : needs_.open) {
      const Storage::Choice* choice = storage_.choice_for(claim.key);
      if (choice != nullptr) mixed += std::hash<std::string>()(choice->volume);
    }
    return mixed;
  }

 private:
  bool is_reached(const Node& node) const {
    return std::ranges::all_of(needs_.affinities, [&](const NodeSelector& affinity) {
      return affinity.matches("", node.labels);
    });
  }

  Needs needs_;
  const Storage& storage_;
};

// In upstream's words, but always with the claim's name.
std::string obstacle_of(const Pod& pod, const ClaimUse& use, const Storage& storage) {
  const Claim* claim = storage.claims.find(Storage::key_of(pod, use));
  const std::string name = fmt::format("persistentvolumeclaim \"{}\"", use.name);
  if (claim == nullptr) {
    return use.is_ephemeral ? "waiting for ephemeral volume controller to create the " + name
                            : name + " not found";
  }
  if (claim->is_lost || (claim->is_bound && storage.volumes.find(claim->volume) == nullptr)) {
    return fmt::format("{} bound to non-existent persistentvolume \"{}\"", name, claim->volume);
  }
  if (claim->terminating) return name + " is being deleted";
  if (use.is_ephemeral && claim->controller_uid != pod.uid)
    return name + " was not created for this pod";
  if (claim->is_bound || storage.is_open(*claim)) return "";
  return fmt::format("pod has unbound immediate PersistentVolumeClaims (\"{}\")", use.name);
}

}  // namespace

std::map<std::string, int> count_claims(std::span<const Pod* const> pods) {
  std::map<std::string, int> counts;
  for (const Pod* pod : pods) {
    for (const ClaimUse& use : pod->claims) ++counts[Storage::key_of(*pod, use)];
  }
  return counts;
}

struct VolumeBinding::Pool : RulePool<Needs, HasVolumes> {};

VolumeBinding::VolumeBinding(const Storage& storage, std::optional<Duration> timeout)
    : storage_(storage), timeout_(timeout), pool_(std::make_unique<Pool>()) {}
VolumeBinding::~VolumeBinding() = default;

Constraints VolumeBinding::constrain(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  std::map<std::string, int> mates = count_claims(pods);
  return for_each_pod<Constraints>(pods, [&](const Pod& pod) -> std::shared_ptr<const Constraint> {
    if (pod.claims.empty()) return nullptr;
    Needs needs{.open = storage_.open_claims(pod)};
    for (const ClaimUse& use : pod.claims) {
      if (std::string why = obstacle_of(pod, use, storage_); !why.empty())
        return pool_->get({std::move(why)}, storage_);
      const Volume* volume =
          storage_.volumes.find(storage_.claims.find(Storage::key_of(pod, use))->volume);
      if (volume != nullptr && volume->affinity) needs.affinities.insert(*volume->affinity);
    }
    for (OpenClaim& claim : needs.open) {
      const bool is_shared = pods.size() > 1 && mates[claim.key] > 1;
      const bool is_contested = storage_.has_contested_volumes(claim.need.storage_class);
      needs.is_contested = needs.is_contested || is_contested;
      needs.ties.affects_peers = needs.ties.affects_peers || (pods.size() > 1 && is_contested) ||
                                 (is_shared && storage_.has_free_volumes(claim.need.storage_class));
      // Upstream sends every user of a claim to the selected node until it is bound. A gang would
      // then never fit, so its members are checked against the volume once that exists.
      claim.is_on_any_node = is_shared;
      if (!is_shared && storage_.users(claim.key) == 0) claim.key.clear();
    }
    return pool_->get(needs, storage_);
  });
}

Verdict VolumeBinding::permit(std::span<const Seat> seats, Time /*now*/) const {
  Verdict verdict = Verdict::allow();
  std::set<std::string> unbound;
  for (const Seat& seat : seats) {
    for (const ClaimUse& use : seat.pod->claims) {
      const std::string key = Storage::key_of(*seat.pod, use);
      const Claim* claim = storage_.claims.find(key);
      if ((claim != nullptr && claim->is_bound) || !unbound.insert(use.name).second) continue;
      const Storage::Choice* choice = storage_.choice_for(key);
      if (claim == nullptr || choice == nullptr) continue;
      const Volume* volume = storage_.volumes.find(choice->volume);
      if (volume != nullptr ? !volume->claim_uid.empty() : !claim->selected_node.empty()) continue;
      verdict.preparations.emplace_back(
          VolumeWrite{seat.pod->ns, use.name, claim->uid, choice->volume, choice->node,
                      volume != nullptr ? volume->version : claim->version});
    }
  }
  if (unbound.empty()) return verdict;
  verdict.kind = Verdict::Kind::kWait;
  verdict.timeout = timeout_;
  verdict.message =
      fmt::format("Waiting for persistentvolumeclaim \"{}\"{} to be bound", *unbound.begin(),
                  unbound.size() > 1 ? fmt::format(" and {} more", unbound.size() - 1) : "");
  return verdict;
}

}  // namespace platoon
