#include "plugins/devices/allocator.h"

#include <algorithm>
#include <bit>

#include "model/gpu_links.h"
#include "plugins/topology/predictor.h"
#include "plugins/topology/quality.h"

namespace platoon {
namespace {

// A search that runs out of steps finds nothing more.
constexpr int64_t kAllocatorSteps = 100'000;
constexpr size_t kMostGrants = 32;
constexpr std::string_view kPcieRoot = "resource.kubernetes.io/pcieRoot";

const Device::Attribute* attribute_of(const PublishedDevice& published, std::string_view name) {
  const auto found = published.device->attributes.find(name);
  return found == published.device->attributes.end() ? nullptr : &found->second;
}

bool has_value(const Device::Attribute& attribute, const Device::Attribute::Value& value,
               bool is_version) {
  return attribute.is_version == is_version && std::ranges::count(attribute.values(), value) > 0;
}

bool overlap(const Device::Attribute& a, const Device::Attribute& b) {
  return std::ranges::any_of(a.values(),
                             [&](const auto& value) { return has_value(b, value, a.is_version); });
}

bool share_root(const PublishedDevice& a, const PublishedDevice& b) {
  const Device::Attribute* root = attribute_of(a, kPcieRoot);
  const Device::Attribute* other = attribute_of(b, kPcieRoot);
  return root != nullptr && other != nullptr && overlap(*root, *other);
}

// nvidia-smi numbers GPUs in the order of their bus ids.
auto bus_order(const PublishedDevice* gpu) {
  std::string_view bus;
  // NVIDIA's driver had a name of its own for it up to 25.8.
  for (const char* name : {"gpu.nvidia.com/pcieBusID", "resource.kubernetes.io/pciBusID"}) {
    const Device::Attribute* id = attribute_of(*gpu, name);
    if (const auto* text = id == nullptr ? nullptr : std::get_if<std::string>(&id->value))
      bus = *text;
  }
  return std::tuple(bus, gpu->device->name.size(), std::string_view(gpu->device->name));
}

bool can_prepare(const Node& node, const Device& device) {
  // Allocating such a device means charging the node for it, and telling the kubelet in the pod.
  if (device.takes_node_resources) return false;
  return device.skipped_operations.empty() ||
         std::ranges::count(node.features, "DRAOptionalNodeOperations") > 0;
}

bool covers(const DeviceConstraint& constraint, const DeviceWish::Choice& choice) {
  return constraint.requests.empty() ||
         std::ranges::any_of(constraint.requests, [&](const std::string& name) {
           return name == choice.name || name == choice.name.substr(0, choice.name.find('/'));
         });
}

}  // namespace

Allocator::Allocator(Inventory& inventory, const Node& node, std::vector<const DeviceWish*> wishes,
                     RequiredLink link)
    : inventory_(inventory),
      node_(node),
      wishes_(std::move(wishes)),
      link_(link),
      devices_(inventory.devices_of(node)) {
  std::ranges::copy_if(devices_, std::back_inserter(gpus_), &PublishedDevice::is_gpu);
  if (node.gpus.links && node.gpus.links->count() == std::ssize(gpus_)) {
    links_ = node.gpus.links.get();
    std::ranges::sort(gpus_, {}, bus_order);
  }
  for (size_t claim = 0; claim < wishes_.size(); ++claim) {
    for (const auto& choices : wishes_[claim]->requests) {
      requests_.push_back({claim, &choices, std::ranges::any_of(choices, [&](const auto& choice) {
                             return inventory.query(choice).finds_gpus;
                           })});
    }
  }
  std::ranges::stable_sort(requests_, std::greater(), &Request::is_for_gpus);
}

int Allocator::count(int most) {
  int pods = 0;
  for (; pods < most; ++pods, first_own_ = picks_.size()) {
    steps_ = kAllocatorSteps;
    if (!fill(0)) break;
  }
  picks_.clear();
  first_own_ = 0;
  return pods;
}

std::optional<Allocator::Picks> Allocator::best(const Waste& waste) {
  steps_ = kAllocatorSteps;
  seeks_best_ = true;
  waste_ = &waste;
  fill(0);
  return std::move(best_);
}

std::vector<const PublishedDevice*> Allocator::candidates_for(
    const Request& request, const DeviceWish::Choice& choice) const {
  const Inventory::Query& query = inventory_.query(choice);
  std::vector<const PublishedDevice*> found;
  for (const PublishedDevice* published : devices_) {
    if (!published->pool->is_whole && choice.takes_all) return {};
    if (published->pool->is_whole &&
        (choice.takes_all || choice.is_admin || published->use->whole == 0) &&
        inventory_.matches(query, *published) &&
        (choice.capacity.empty() || share_for(choice, *published->device))) {
      found.push_back(published);
    }
  }
  if (!seeks_best_) return found;
  // A device that is ready goes before one that must be attached first.
  std::stable_partition(found.begin(), found.end(), [](const PublishedDevice* published) {
    return published->device->binding_conditions.empty();
  });
  if (request.is_for_gpus) return found;
  // For each chosen GPU, one device on its PCIe root moves to the front.
  auto front = found.begin();
  for (const Pick& pick : picks_) {
    const auto near = std::find_if(front, found.end(), [&](const PublishedDevice* other) {
      return pick.published->is_gpu && share_root(*pick.published, *other);
    });
    if (near != found.end()) std::rotate(front++, near, near + 1);
  }
  return found;
}

bool Allocator::has_counters_for(const PublishedDevice& published) const {
  const auto is_in_use = [&](const PublishedDevice& other) {
    return other.use->is_used() || std::ranges::count(picks_, &other, &Pick::published) > 0;
  };
  if (published.device->counters.empty() || is_in_use(published)) return true;
  for (const auto& own : published.device->compatibility_groups) {
    const auto suits_all = [&](const std::string& group) {
      return std::ranges::none_of(published.pool->devices, [&](const PublishedDevice& other) {
        const auto theirs = other.device->compatibility_groups.find(own.first);
        return theirs != other.device->compatibility_groups.end() &&
               std::ranges::count(theirs->second, group) == 0 && is_in_use(other);
      });
    };
    if (std::ranges::none_of(own.second, suits_all)) return false;
  }
  return std::ranges::all_of(published.device->counters, [&](const auto& counter) {
    const auto total = published.pool->counters.find(counter.first);
    Millis sum = counter.second;
    for (const PublishedDevice& other : published.pool->devices) {
      const auto theirs = other.device->counters.find(counter.first);
      if (theirs != other.device->counters.end() && is_in_use(other)) sum += theirs->second;
    }
    return total != published.pool->counters.end() && sum <= total->second;
  });
}

bool Allocator::is_free(const Pick& pick) const {
  const PublishedDevice& published = *pick.published;
  if (!inventory_.is_tolerated(*pick.choice, published) || !can_prepare(node_, *published.device))
    return false;
  if (!published.device->is_shareable) {
    for (size_t i = 0; i < picks_.size(); ++i) {
      const bool is_same_claim = i >= first_own_ && picks_[i].claim == pick.claim;
      if (picks_[i].published == &published &&
          (is_same_claim || (!pick.choice->is_admin && !picks_[i].choice->is_admin)))
        return false;
    }
    return (pick.choice->is_admin || !published.use->is_used()) && has_counters_for(published);
  }
  for (const auto& [name, amount] : pick.share) {
    const auto consumed = published.use->consumed.find(name);
    Millis sum = amount + (consumed == published.use->consumed.end() ? 0 : consumed->second);
    for (const Pick& other : picks_)
      sum += other.published == &published ? other.share.at(name) : 0;
    if (sum > published.device->capacity.at(name).value) return false;
  }
  return (pick.choice->is_admin || published.use->whole == 0) && has_counters_for(published);
}

bool Allocator::meets_constraints(const Pick& pick) const {
  const std::span<const Pick> own = std::span(picks_).subspan(first_own_);
  for (const DeviceConstraint& constraint : wishes_[pick.claim]->constraints) {
    if (!covers(constraint, *pick.choice)) continue;
    const auto attribute = [&](const Pick& one) {
      return inventory_.attribute(*one.choice, *one.published, constraint.attribute);
    };
    const Device::Attribute* mine = attribute(pick);
    if (mine == nullptr) return false;
    // Lists match if one value is in them all, and differ if no value is in two.
    const auto suits_all = [&](const Device::Attribute::Value& value) {
      return std::ranges::none_of(own, [&](const Pick& other) {
        return other.claim == pick.claim && covers(constraint, *other.choice) &&
               has_value(*attribute(other), value, mine->is_version) == constraint.must_differ;
      });
    };
    if (constraint.must_differ ? !std::ranges::all_of(mine->values(), suits_all)
                               : std::ranges::none_of(mine->values(), suits_all))
      return false;
  }
  return static_cast<size_t>(std::ranges::count(own, pick.claim, &Pick::claim)) < kMostGrants;
}

bool Allocator::fill(size_t request) {
  if (request == requests_.size()) return finish();
  const size_t before = solutions_;
  for (const DeviceWish::Choice& choice : *requests_[request].choices) {
    const std::vector<const PublishedDevice*> candidates =
        candidates_for(requests_[request], choice);
    if (!candidates.empty() &&
        take(request, choice, candidates, choice.takes_all ? std::ssize(candidates) : choice.count))
      return true;
    if (solutions_ > before) break;
  }
  return false;
}

bool Allocator::take(size_t request, const DeviceWish::Choice& choice,
                     std::span<const PublishedDevice* const> candidates, int64_t count) {
  if (count == 0) return fill(request + 1);
  const size_t before = solutions_;
  for (; std::ssize(candidates) >= count; candidates = candidates.subspan(1)) {
    --steps_;
    if (steps_ <= 0) break;
    Pick pick{requests_[request].claim, &choice, candidates[0]};
    if (pick.published->device->is_shareable)
      pick.share = share_for(choice, *pick.published->device).value_or(Capacities());
    if (!is_free(pick) || !meets_constraints(pick)) continue;
    picks_.push_back(std::move(pick));
    if (take(request, choice, candidates.subspan(1), count - 1)) return true;
    picks_.pop_back();
    // Only sets of GPUs are compared. The other devices are in their order of merit already.
    if (solutions_ > before && !requests_[request].is_for_gpus) break;
  }
  return false;
}

GpuSet Allocator::linked_gpus(std::span<const Pick> picks) const {
  GpuSet set = 0;
  for (size_t i = 0; links_ != nullptr && i < gpus_.size(); ++i) {
    if (std::ranges::count(picks, gpus_[i], &Pick::published) > 0) set |= GpuSet{1} << i;
  }
  return set;
}

bool Allocator::finish() {
  const std::span<const Pick> own = std::span(picks_).subspan(first_own_);
  if (link_ != RequiredLink::kAny &&
      std::ranges::count_if(own, [](const Pick& pick) { return pick.published->is_gpu; }) > 1 &&
      (links_ == nullptr || !meets(quality_of(*links_, linked_gpus(own)).weakest, link_))) {
    return false;
  }
  if (!seeks_best_) return true;
  ++solutions_;
  steps_ -= 20;
  const std::array<int64_t, 7> own_merit = merit();
  if (!best_ || own_merit > best_merit_) {
    best_ = picks_;
    best_merit_ = own_merit;
  }
  return false;
}

std::vector<GpuAmount> Allocator::free_gpus(const Picks& picks) const {
  std::vector<GpuAmount> free;
  for (const PublishedDevice* gpu : gpus_) {
    GpuAmount left = gpu->use->whole > 0 ? GpuAmount() : kOneGpu - gpu->gpus(&gpu->use->consumed);
    for (const Pick& pick : picks) {
      if (pick.published == gpu && !pick.choice->is_admin)
        left -= gpu->gpus(gpu->device->is_shareable ? &pick.share : nullptr);
    }
    free.push_back(std::max(left, GpuAmount()));
  }
  return free;
}

std::array<int64_t, 7> Allocator::merit() const {
  int64_t aligned = 0;
  for (const Pick& gpu : picks_) {
    aligned += gpu.published->is_gpu && std::ranges::any_of(picks_, [&](const Pick& other) {
                 return !other.published->is_gpu && share_root(*gpu.published, *other.published);
               });
  }
  const std::vector<GpuAmount> free = free_gpus(picks_);
  const int64_t waste = *waste_ ? (*waste_)(free) : 0;
  // The sum of squares is highest after taking the fullest GPU that will do.
  int64_t squares = 0;
  for (const GpuAmount part : free) squares += part.millis() * part.millis();
  if (links_ == nullptr) return {0, 0, aligned, -waste, squares};

  const GpuSet chosen = linked_gpus(picks_);
  GpuSet left = 0;
  for (size_t i = 0; i < free.size(); ++i) left |= free[i] == kOneGpu ? GpuSet{1} << i : 0;
  int best_left = 0;
  int64_t all_pairs = 0;
  if (std::popcount(left) <= 8) {
    for_each_subset(left, std::min(std::popcount(chosen), std::popcount(left)), 0, [&](GpuSet set) {
      best_left = std::max(best_left, quality_of(*links_, set).score);
    });
  }
  for_each_subset(left, 2, 0, [&](GpuSet pair) { all_pairs += quality_of(*links_, pair).score; });
  const Quality quality = quality_of(*links_, chosen);
  return {int64_t{quality.weakest.lanes} * 8 + static_cast<int>(quality.weakest.pcie),
          quality.score,
          aligned,
          -waste,
          squares,
          best_left,
          all_pairs};
}

int Allocator::score(const Picks& picks) const {
  int64_t rank = 0;
  int64_t ranks = 1;
  for (const Request& request : requests_) {
    const auto pick = std::ranges::find_if(picks, [&](const Pick& p) {
      return p.choice >= request.choices->data() &&
             p.choice < request.choices->data() + request.choices->size();
    });
    rank += pick->choice - request.choices->data();
    ranks += std::ssize(*request.choices) - 1;
  }
  const GpuSet chosen = linked_gpus(picks);
  const int links = std::popcount(chosen) < 2 ? 0 : quality_of(*links_, chosen).score;
  return static_cast<int>(((ranks - 1 - rank) * 100 + links) / ranks);
}

}  // namespace platoon
