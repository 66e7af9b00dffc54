#include "plugins/devices/best_picks.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "plugins/devices/search.h"
#include "plugins/topology/predictor.h"
#include "plugins/topology/quality.h"

namespace platoon {
namespace {

bool share_root(const PublishedDevice& a, const PublishedDevice& b) {
  const Device::Attribute* root = a.device->attributes.find(kPcieRoot);
  const Device::Attribute* other = root == nullptr ? nullptr : b.device->attributes.find(kPcieRoot);
  return other != nullptr && root->is_version == other->is_version &&
         std::ranges::find_first_of(root->values(), other->values()) != root->values().end();
}

// Only sets of GPUs are compared. The other devices are taken in their order of merit.
class Comparison {
 public:
  Comparison(DeviceSearch& search, const DeviceProblem& problem, const NodeGpus& gpus,
             const GpuWaste& waste, WorkMeter& meter)
      : search_(search), problem_(problem), gpus_(gpus), waste_(waste), meter_(meter) {}

  DevicePicks run() {
    best_ = picks_of(search_, problem_);
    search_.restart();
    for (size_t slot = 0; slot < search_.slots().size(); ++slot) {
      const bool is_for_gpus = std::ranges::any_of(
          candidates_of(slot), [&](const Candidate& one) { return device_of(one).is_gpu; });
      (is_for_gpus ? gpu_slots_ : other_slots_).push_back(slot);
    }
    are_gpus_alike_ =
        gpus_.links == nullptr && std::ranges::none_of(problem_.items, [](const auto& item) {
          return item.published->is_gpu && (item.is_shareable || !item.draws.empty());
        });
    for (const size_t slot : gpu_slots_) {
      are_gpus_alike_ = are_gpus_alike_ && std::ranges::all_of(candidates_of(slot), [&](auto& one) {
                          return device_of(one).is_gpu;
                        });
    }
    serve(0, 0);
    return std::move(best_);
  }

 private:
  using Candidate = DeviceProblem::Candidate;
  using Merit = std::array<int64_t, 7>;

  const std::vector<Candidate>& candidates_of(size_t slot) const {
    return search_.slots()[slot].option->candidates;
  }
  const PublishedDevice& device_of(const Candidate& candidate) const {
    return *problem_.items[candidate.item].published;
  }
  bool try_pick(size_t slot, const Candidate& candidate) {
    if (!search_.is_viable(slot, *search_.slots()[slot].option, candidate)) return false;
    search_.pick(slot, candidate);
    return true;
  }

  // Both return whether there was a solution. `taken` is a hash of the picks, whoever has them.
  bool serve(size_t index, uint64_t taken) {
    const uint64_t state = absl::HashOf(index, taken);
    if (solved_.contains(state)) return true;
    const bool is_solved = index == gpu_slots_.size() ? finish() : take(index, 0, taken);
    if (is_solved) solved_.insert(state);
    return is_solved;
  }

  bool take(size_t index, size_t from, uint64_t taken) {
    const size_t slot = gpu_slots_[index];
    const int missing = search_.slots()[slot].missing;
    if (missing == 0) return serve(index + 1, taken);
    const std::vector<Candidate>& candidates = candidates_of(slot);
    bool is_solved = false;
    for (size_t i = from; i + missing <= candidates.size() && !is_ideal_ && meter_.spend(1); ++i) {
      if (!try_pick(slot, candidates[i])) continue;
      uint64_t hash = absl::HashOf(candidates[i].item);
      for (const DeviceProblem::Draw& draw : candidates[i].share)
        hash = absl::HashOf(hash, static_cast<uint64_t>(draw.amount));
      is_solved = take(index, i + 1, taken + hash) || is_solved;
      search_.undo_to(search_.picks().size() - 1);
    }
    return is_solved;
  }

  // For each chosen GPU, one device on its PCIe root goes first.
  bool serve_near_gpus(size_t slot, size_t gpu_picks) {
    std::vector<const Candidate*> order;
    for (const Candidate& candidate : candidates_of(slot)) order.push_back(&candidate);
    auto front = order.begin();
    for (const DeviceSearch::Pick& pick : std::span(search_.picks()).first(gpu_picks)) {
      const PublishedDevice& gpu = device_of(*pick.candidate);
      const auto near = std::find_if(front, order.end(), [&](const Candidate* other) {
        return gpu.is_gpu && share_root(gpu, device_of(*other));
      });
      if (near != order.end()) std::rotate(front++, near, near + 1);
    }
    meter_.spend_on(order.size() * (1 + 2 * gpu_picks));
    return std::ranges::any_of(order, [&](const Candidate* candidate) {
      return try_pick(slot, *candidate) && search_.slots()[slot].missing == 0;
    });
  }

  bool finish() {
    const size_t mark = search_.picks().size();
    bool is_solved =
        std::ranges::all_of(other_slots_, [&](size_t slot) { return serve_near_gpus(slot, mark); });
    if (!is_solved) search_.undo_to(mark);
    is_solved = is_solved || search_.complete();
    if (is_solved) weigh(picks_of(search_, problem_));
    search_.undo_to(mark);
    return is_solved;
  }

  void weigh(DevicePicks picks) {
    int64_t aligned = 0;
    int64_t gpus = 0;
    for (const DevicePick& gpu : picks) {
      gpus += gpu.published->is_gpu ? 1 : 0;
      aligned += gpu.published->is_gpu && std::ranges::any_of(picks, [&](const DevicePick& other) {
                   return !other.published->is_gpu && share_root(*gpu.published, *other.published);
                 });
    }
    is_ideal_ = are_gpus_alike_ && (aligned == gpus || other_slots_.empty());
    const std::vector<GpuAmount> free = free_gpus_after(picks, gpus_);
    // The sum of squares is highest after taking the fullest GPU that will do.
    int64_t squares = 0;
    for (const GpuAmount part : free) squares += part.millis() * part.millis();
    Merit merit = {0, 0, aligned, waste_ ? -waste_(free) : 0, squares};
    if (gpus_.links != nullptr) weigh_links(linked_gpus(picks, gpus_), free, merit);
    meter_.spend_on(40 + picks.size() * (picks.size() + free.size() / 4));
    if (best_merit_ && merit <= *best_merit_) return;
    best_ = std::move(picks);
    best_merit_ = merit;
  }

  void weigh_links(GpuSet chosen, std::span<const GpuAmount> free, Merit& merit) {
    const GpuLinks& links = *gpus_.links;
    const Quality quality = quality_of(links, chosen);
    merit[0] = int64_t{quality.weakest.lanes} * 8 + static_cast<int>(quality.weakest.pcie);
    merit[1] = quality.score;
    if (best_merit_ &&
        std::pair(merit[0], merit[1]) < std::pair((*best_merit_)[0], (*best_merit_)[1]))
      return;
    GpuSet left = 0;
    for (size_t i = 0; i < free.size(); ++i) left |= free[i] == kOneGpu ? GpuSet{1} << i : 0;
    const auto score_of = [&](GpuSet set) -> int64_t {
      meter_.spend_on(std::popcount(set));
      return quality_of(links, set).score;
    };
    if (std::popcount(left) <= 8) {
      for_each_subset(left, std::min(std::popcount(chosen), std::popcount(left)), 0,
                      [&](GpuSet set) { merit[5] = std::max(merit[5], score_of(set)); });
    }
    for_each_subset(left, 2, 0, [&](GpuSet pair) { merit[6] += score_of(pair); });
  }

  DeviceSearch& search_;
  const DeviceProblem& problem_;
  const NodeGpus& gpus_;
  const GpuWaste& waste_;
  WorkMeter& meter_;
  std::vector<size_t> gpu_slots_;
  std::vector<size_t> other_slots_;
  std::unordered_set<uint64_t> solved_;
  bool are_gpus_alike_ = false;
  bool is_ideal_ = false;
  DevicePicks best_;
  std::optional<Merit> best_merit_;
};

}  // namespace

DevicePicks picks_of(const DeviceSearch& search, const DeviceProblem& problem) {
  std::vector<DeviceSearch::Pick> in_order = search.picks();
  std::ranges::sort(in_order, {}, [&](const DeviceSearch::Pick& pick) {
    return std::tuple(!problem.items[pick.candidate->item].published->is_gpu, pick.slot,
                      pick.candidate);
  });
  DevicePicks picks;
  picks.reserve(in_order.size());
  for (const auto& [slot, option, candidate] : in_order) {
    const PublishedDevice* published = problem.items[candidate->item].published;
    picks.push_back({search.slots()[slot].claim, option->choice, published,
                     share_for(*option->choice, *published->device).value_or(Capacities())});
  }
  return picks;
}

DevicePicks best_picks(DeviceSearch& search, const DeviceProblem& problem, const NodeGpus& gpus,
                       const GpuWaste& waste, WorkMeter& meter) {
  return Comparison(search, problem, gpus, waste, meter).run();
}

std::vector<GpuAmount> free_gpus_after(const DevicePicks& picks, const NodeGpus& gpus) {
  std::vector<GpuAmount> free;
  for (const PublishedDevice* gpu : gpus.devices) {
    GpuAmount left = gpu->use->whole > 0 ? GpuAmount() : kOneGpu - gpu->gpus(&gpu->use->consumed);
    for (const DevicePick& pick : picks) {
      if (pick.published == gpu && !pick.choice->is_admin)
        left -= gpu->gpus(gpu->device->is_shareable ? &pick.share : nullptr);
    }
    free.push_back(std::max(left, GpuAmount()));
  }
  return free;
}

GpuSet linked_gpus(const DevicePicks& picks, const NodeGpus& gpus) {
  GpuSet set = 0;
  for (size_t i = 0; gpus.links != nullptr && i < gpus.devices.size(); ++i) {
    if (std::ranges::count(picks, gpus.devices[i], &DevicePick::published) > 0)
      set |= GpuSet{1} << i;
  }
  return set;
}

}  // namespace platoon
