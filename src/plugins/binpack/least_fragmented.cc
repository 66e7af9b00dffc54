#include "plugins/binpack/least_fragmented.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "plugins/binpack/binpack.h"
#include "plugins/binpack/pod_mix.h"
#include "plugins/devices/device_needs.h"

namespace platoon {
namespace {

Allocator::Waste waste_by(const PodMix::Outlook& outlook) {
  return [&outlook](std::span<const GpuAmount> free) {
    Leftovers left;
    left.set_gpus(free);
    return -outlook.yield.of_gpus(left);
  };
}

// The raw score is what the mix loses beyond the thousandths of GPUs that the pod itself uses. It
// is below 0 for a pod that takes what the mix had little use for.
class LeastLoss final : public Preference {
 public:
  struct Key {
    PodSize size;
    std::optional<DeviceNeeds> share;  // Whole GPUs are alike, so only a share needs the allocator.

    auto operator<=>(const Key&) const = default;
  };

  LeastLoss(Key key, PodMix& mix, DeviceLedger& ledger)
      : key_(std::move(key)), mix_(mix), ledger_(ledger) {}

  std::optional<int64_t> raw_score(const NodeState& node) const override {
    if (node.gpu_capacity() == 0) return 0;
    const PodMix::Outlook& outlook = mix_.outlook(node);
    Leftovers left = leftovers_of(node);
    const int64_t before = outlook.value_of(left);
    // Requests are checked before scores, so neither can overflow.
    left.cpu_millis -= key_.size.cpu_millis;
    left.memory_bytes -= key_.size.memory_bytes;
    if (!key_.share) {
      left.whole_gpus = std::max<int64_t>(left.whole_gpus - key_.size.gpus, 0);
    } else if (const auto pod = key_.share->seeker(node.node(), ledger_)) {
      if (const auto picks = ledger_.allocator.allocate({&*pod, 1}, waste_by(outlook)))
        left.set_gpus(free_gpus_after(*picks, NodeGpus::of(node.node(), ledger_.inventory)));
    }
    return before - outlook.value_of(left) - key_.size.gpu_millis();
  }

  // By the square root, which is fine near 0 and ends at 2.5 GPUs either way. The scale is fixed,
  // so one node's change leaves the others' scores alone.
  int normalize(int64_t raw, const Range& /*range*/) const override {
    int root = 0;
    for (int step = 32; step > 0; step /= 2) {
      if (int64_t{root + step} * (root + step) <= std::abs(raw)) root += step;
    }
    return kMaxScore / 2 + (raw > 0 ? -1 : 1) * std::min(root, kMaxScore / 2);
  }
  bool is_stated() const override { return false; }
  uint64_t epoch() const override {
    return (mix_.epoch() << 40) + (key_.share ? key_.share->epoch(ledger_) : ledger_.epoch());
  }

 private:
  Leftovers leftovers_of(const NodeState& node) const {
    Leftovers left{.whole_gpus = node.free_gpus().floor(),
                   .cpu_millis = node.free(ResourceId::kCpu),
                   .memory_bytes = node.free(ResourceId::kMemory)};
    if (node.has_claimable_gpus()) {
      left.set_gpus(free_gpus_after({}, NodeGpus::of(node.node(), ledger_.inventory)));
    }
    return left;
  }

  Key key_;
  PodMix& mix_;
  DeviceLedger& ledger_;
};

LeastFragmented* strategy_of(const Profile& profile) {
  for (const WeightedPreference& stage : profile.preferences) {
    if (auto* strategy = dynamic_cast<LeastFragmented*>(stage.plugin)) return strategy;
  }
  return nullptr;
}

}  // namespace

struct LeastFragmented::State {
  PodMix mix;
  RulePool<LeastLoss::Key, LeastLoss> rules;
};

LeastFragmented::LeastFragmented(DeviceLedger& ledger)
    : ledger_(ledger), state_(std::make_unique<State>(State{PodMix(ledger.inventory)})) {}
LeastFragmented::~LeastFragmented() = default;

void LeastFragmented::connect(SchedulerOptions& options) {
  std::map<std::string, PodMix*> mixes;
  for (Profile& profile : options.profiles) {
    LeastFragmented* strategy = strategy_of(profile);
    mixes[profile.scheduler_name] = strategy == nullptr ? nullptr : &strategy->state_->mix;
    if (strategy == nullptr) continue;
    strategy->gpu_resources_ = options.gpu_resources;
    BinPack::Args fullest{.weights = {{std::string(kNvidiaGpu)}}};
    for (const std::string& name : options.gpu_resources) fullest.weights.push_back({name});
    profile.add(std::make_unique<BinPack>(std::move(fullest)), kTieBreak);
  }
  if (std::ranges::none_of(options.profiles, strategy_of)) return;

  // All profiles share the ledger, so it asks the mix of each pod's own profile.
  PodMix* const of_adopted = mixes[options.profiles[0].scheduler_name];
  options.shared<DeviceLedger>().waste = [mixes, of_adopted](const Pod& pod,
                                                             const NodeState& node) {
    const auto named = mixes.find(pod.scheduler_name);
    PodMix* mix = named == mixes.end() ? of_adopted : named->second;
    return mix == nullptr ? Allocator::Waste() : waste_by(mix->outlook(node));
  };
}

Preferences LeastFragmented::prefer(std::span<const Pod* const> pods, const Cluster& cluster) {
  state_->mix.learn_if_due(cluster);
  if (state_->mix.empty()) return {};
  std::vector<std::optional<DeviceNeeds>> needs;
  Preferences answer;
  for (size_t i = 0; i < pods.size(); ++i) {
    LeastLoss::Key key{size_of(*pods[i], gpu_resources_, ledger_)};
    if (key.size.millis_each < kWholeGpu) {
      if (needs.empty()) needs = DeviceNeeds::of(pods, ledger_);
      if (!needs.empty()) key.share = needs[i];
    }
    answer.push_back(state_->rules.get(key, state_->mix, ledger_));
  }
  return answer;
}

void LeastFragmented::count_node(const Node& node, int sign) {
  if (gpus_in(node.allocatable, gpu_resources_) > 0) state_->mix.count_gpu_node(sign);
}

void LeastFragmented::pod_comes(const Pod& pod) {
  const PodSize size = size_of(pod, gpu_resources_, ledger_);
  if (size.gpus > 0) state_->mix.add(pod, {size, reach_of(pod, ledger_)});
}

void LeastFragmented::pod_goes(const Pod& pod) { state_->mix.remove(pod); }

}  // namespace platoon
