#include "scheduler/queue/quota.h"

#include <algorithm>

namespace platoon {

int64_t amount_in(const Quota& quota, std::string_view name) {
  const auto found = quota.find(name);
  const int64_t own = found == quota.end() ? 0 : found->second;
  return name == kNvidiaGpu ? own + (amount_in(quota, kDeviceGpus) + 999) / 1000 : own;
}

void add_to(Quota& quota, std::string_view name, int64_t amount) {
  constexpr int64_t kMostAtOnce = int64_t{1} << 48;
  constexpr int64_t kMost = int64_t{1} << 62;
  auto entry = quota.find(name);
  if (entry == quota.end()) entry = quota.emplace(name, 0).first;
  entry->second =
      std::clamp(entry->second + std::clamp(amount, -kMostAtOnce, kMostAtOnce), -kMost, kMost);
}

void add_requests(Quota& quota, const Pod& pod, int sign) {
  add_to(quota, kPods, sign);
  if (claimed_gpus(pod.demand.requests) > 0) add_to(quota, kNvidiaGpu, 0);
  for (const Resource& request : pod.demand.requests)
    add_to(quota, request.name, sign * request.amount);
}

Quota next_need(const Group& group) {
  Quota need;
  for (const Pod* pod : group.progress.essential()) add_requests(need, *pod);
  const size_t count = std::min<size_t>(std::max(group.admission.missing, 1), group.ready.size());
  for (size_t i = 0; group.progress.essential().empty() && i < count; ++i)
    add_requests(need, *group.ready[i]);
  return need;
}

}  // namespace platoon
