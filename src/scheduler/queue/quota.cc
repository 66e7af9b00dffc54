#include "scheduler/queue/quota.h"

#include <algorithm>

namespace platoon {
namespace {

// Far above any real amount, and low enough that no sum or product overflows.
constexpr int64_t kMostAtOnce = int64_t{1} << 60;

}  // namespace

QuotaKey QuotaKeys::key_of(std::string_view name) {
  const auto found = by_name_.find(absl::string_view(name.data(), name.size()));
  if (found != by_name_.end()) return found->second;

  Key made{.name = std::string(name)};
  std::optional<QuotaKey> whole;
  if (const size_t at = name.find('@'); at != std::string_view::npos) {
    Key& plain = keys_[key_of(name.substr(0, at))];
    plain.by_model.push_back(size());
    made.model = name.substr(at + 1);
    made.unit = plain.unit;
    made.is_gpu = plain.is_gpu;
    whole = plain.whole;
  } else {
    const GpuAmount one = name == kNvidiaGpu ? kOneGpu : cluster_.quota_gpus({{made.name, 1}});
    made.is_gpu = one > 0;
    made.unit = made.is_gpu ? one.millis() : 1;
    if (made.is_gpu && name != kNvidiaGpu && !cluster_.is_gpu(made.name))
      whole = key_of(kNvidiaGpu);
  }
  made.whole = whole.value_or(size());
  if (made.is_gpu && !whole) whole_gpus_.push_back(size());
  by_name_[made.name] = size();
  keys_.push_back(std::move(made));
  return size() - 1;
}

int64_t QuotaKeys::measure(QuotaKey key, int64_t amount) const {
  return std::min(amount, kMostAtOnce / keys_[key].unit) * keys_[key].unit;
}

void QuotaKeys::add(Charges& charges, QuotaKey key, int64_t amount, std::string_view model) const {
  const auto known = std::ranges::find(charges, key, &Charge::key);
  if (known == charges.end()) {
    charges.push_back({key, amount});
  } else {
    known->amount = std::min(known->amount + amount, kMostAtOnce);
  }
  for (const QuotaKey part : keys_[key].by_model) {
    if (!model.empty() && keys_[part].model == model) add(charges, part, amount, "");
  }
}

void QuotaKeys::add(Charges& charges, const Resource& resource, std::string_view model) {
  if (resource.amount <= 0) return;
  if (resource.name == kDeviceGpus)
    return add(charges, key_of(kNvidiaGpu), std::min(resource.amount, kMostAtOnce), model);
  const QuotaKey key = key_of(resource.name);
  add(charges, key, measure(key, resource.amount), model);
  if (!is_whole(key)) add(charges, keys_[key].whole, measure(key, resource.amount), model);
}

void QuotaKeys::add(Charges& charges, const Pod& pod, std::string_view model) {
  for (const Resource& request : pod.demand.requests) add(charges, request, model);
  for (const auto& [device_class, count] : pod.class_requests)
    add(charges, key_of(std::string(kDeviceClassPrefix) + device_class), count, model);
  add(charges, key_of(kPods), 1, model);
}

Charges QuotaKeys::charges_of(const Pod& pod, std::string_view model) {
  Charges charges;
  charges.reserve(pod.demand.requests.size() + 2);
  add(charges, pod, model);
  return charges;
}

Charges QuotaKeys::charges_of(const Node& node) {
  Charges charges;
  for (const Resource& resource : node.allocatable) {
    // A served GPU resource is another name for the devices that claims get.
    const bool is_served = std::ranges::count(node.served_resources, resource.name) > 0;
    if (!is_served || claimed_gpus(node.allocatable) == 0 || !keys_[key_of(resource.name)].is_gpu)
      add(charges, resource, node.gpu_model);
  }
  return charges;
}

std::vector<QuotaKey> QuotaKeys::gpus_in(std::span<const Charge> charges) const {
  std::vector<QuotaKey> found;
  for (const Charge& charge : charges) {
    if (keys_[charge.key].is_gpu && is_whole(charge.key)) found.push_back(charge.key);
  }
  return found;
}

std::vector<const Pod*> next_pods(const Group& group) {
  if (!group.progress.essential().empty()) return group.progress.essential();
  const auto count = std::min<ptrdiff_t>(std::max(group.admission.missing, 1), ssize(group.ready));
  return {group.ready.begin(), group.ready.begin() + count};
}

}  // namespace platoon
