#include "plugins/binpack/binpack.h"

#include <algorithm>

namespace platoon {
namespace {

int percent(__int128_t part, int64_t whole) {
  // Wide division is slow, and only absurd amounts need it.
  if (part < (int64_t{1} << 56)) return static_cast<int>(static_cast<int64_t>(part) * 100 / whole);
  return static_cast<int>(part * 100 / whole);
}

int on_curve(const std::vector<BinPack::Point>& curve, int utilization) {
  constexpr int kScale = kMaxScore / 10;
  const auto next = std::ranges::lower_bound(curve, utilization, {}, &BinPack::Point::utilization);
  if (next == curve.begin()) return next->score * kScale;
  const BinPack::Point& last = *std::prev(next);
  if (next == curve.end()) return last.score * kScale;
  return last.score * kScale + (next->score - last.score) * kScale *
                                   (utilization - last.utilization) /
                                   (next->utilization - last.utilization);
}

}  // namespace

BinPack::BinPack(Args args)
    : args_(std::move(args)),
      cpu_weight_(weight_of(kCpu)),
      memory_weight_(weight_of(kMemory)),
      storage_weight_(weight_of(kEphemeralStorage)),
      gpu_weight_(weight_of(kNvidiaGpu)) {}

int BinPack::weight_of(std::string_view resource) const {
  int fallback = 0;
  for (const Weight& weight : args_.weights) {
    if (weight.resource == resource) return weight.weight;
    if (weight.resource == kOtherDevices) fallback = weight.weight;
  }
  return fallback > 0 && is_extended_resource(resource) ? fallback : 0;
}

int BinPack::score_resource(int64_t allocatable, int64_t used, int64_t request) const {
  const __int128_t after = std::min<__int128_t>(__int128_t{used} + request, allocatable);
  switch (args_.strategy) {
    case Strategy::kMostAllocated:
      return percent(after, allocatable);
    case Strategy::kLeastAllocated:
      return percent(allocatable - after, allocatable);
    case Strategy::kRequestedToCapacityRatio:
      break;
  }
  return on_curve(args_.curve, percent(after, allocatable));
}

int BinPack::score(const Shape& shape, const NodeState& node) const {
  const bool by_curve = args_.strategy == Strategy::kRequestedToCapacityRatio;
  int sum = 0;
  int weights = 0;
  const auto add = [&](ResourceId id, int64_t request, int weight) {
    const int64_t allocatable = node.allocatable(id);
    if (weight == 0 || allocatable == 0) return;
    const int score = score_resource(allocatable, node.scored_use(id), request);
    if (by_curve && score == 0) return;
    sum += score * weight;
    weights += weight;
  };

  add(ResourceId::kCpu, shape.demand.scored_cpu_millis, cpu_weight_);
  add(ResourceId::kMemory, shape.demand.scored_memory_bytes, memory_weight_);
  // Upstream scores these three whether or not the pod asks for them, and the rest only if it does.
  if (storage_weight_ > 0)
    add(ResourceId::kEphemeralStorage, amount_of(shape.demand.requests, kEphemeralStorage),
        storage_weight_);
  for (const Request& request : shape.requests) {
    if (request.id <= ResourceId::kPods) continue;
    const bool is_gpu = request.is_for_claimed_gpus() || request.name == kNvidiaGpu;
    add(request.id, request.amount, is_gpu ? gpu_weight_ : weight_of(request.name));
  }
  if (weights == 0) return 0;
  return by_curve ? (2 * sum + weights) / (2 * weights) : sum / weights;
}

}  // namespace platoon
