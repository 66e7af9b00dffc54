#include "codec/requests.h"

#include <algorithm>

#include "model/gpu_links.h"

namespace platoon {
namespace {

// In scores, a container without a CPU or memory request counts for these amounts.
constexpr Millis kScoredCpu = 100;
constexpr Millis kScoredMemory = Millis{200} * 1024 * 1024 * 1000;

void add(Quantities& sum, const Quantities& more) {
  for (const auto& [name, quantity] : more) sum[name] += quantity;
}

void raise(Quantities& most, const Quantities& other) {
  for (const auto& [name, quantity] : other) most[name] = std::max(most[name], quantity);
}

struct ContainerUse {
  enum class Kind { kMain, kSidecar, kInit };

  Kind kind;
  Quantities quantities;
};

// Lists the containers in the order in which they start.
template <class Read>
std::vector<ContainerUse> uses_of(const api::PodSpec& spec, const Read& read) {
  using Kind = ContainerUse::Kind;
  std::vector<ContainerUse> uses;
  for (const api::Container& container : spec.init_containers()) {
    const Kind kind = is_sidecar(container) ? Kind::kSidecar : Kind::kInit;
    uses.push_back({kind, read(container)});
  }
  for (const api::Container& container : spec.containers()) {
    uses.push_back({Kind::kMain, read(container)});
  }
  return uses;
}

Quantities total_of(const std::vector<ContainerUse>& uses) {
  Quantities running;
  Quantities peak;
  for (const ContainerUse& use : uses) {
    if (use.kind != ContainerUse::Kind::kInit) {
      add(running, use.quantities);
      continue;
    }
    Quantities with_sidecars = running;
    add(with_sidecars, use.quantities);
    raise(peak, with_sidecars);
  }
  raise(running, peak);
  return running;
}

bool is_resize_infeasible(const api::PodStatus& status) {
  return status.resize() == "Infeasible" ||
         std::ranges::any_of(status.conditions(), [](const api::Condition& condition) {
           return condition.type() == "PodResizePending" && condition.reason() == "Infeasible";
         });
}

// While a resize is under way, a pod or a container counts for the larger of what it has and what
// it wants. `actual` is its status.
template <class Status>
Quantities with_resize(const api::Pod& pod, const Status& actual, Quantities wanted) {
  if (!actual.has_resources() && actual.allocated_resources().empty()) return wanted;
  if (is_resize_infeasible(pod.status())) wanted.clear();
  raise(wanted, to_quantities(actual.resources().requests()));
  raise(wanted, to_quantities(actual.allocated_resources()));
  return wanted;
}

Quantities requests_of(const api::Pod& pod, const api::Container& container, std::string& problem) {
  Quantities wanted = to_quantities(container.resources().requests(), &problem);
  if (pod.spec().node_name().empty()) return wanted;
  const api::PodStatus& status = pod.status();
  for (const auto* statuses : {&status.container_statuses(), &status.init_container_statuses()}) {
    const auto actual = std::ranges::find(*statuses, container.name(), &api::ContainerStatus::name);
    if (actual != statuses->end()) return with_resize(pod, *actual, std::move(wanted));
  }
  return wanted;
}

Quantities pod_level_requests(const api::Pod& pod, std::string& problem) {
  Quantities stated = to_quantities(pod.spec().resources().requests(), &problem);
  if (stated.empty() || pod.spec().node_name().empty() || !pod.status().has_resources())
    return stated;
  // The status also has the containers' sums of what the pod does not state.
  Quantities actual = with_resize(pod, pod.status(), stated);
  for (auto& [name, quantity] : stated) quantity = actual[name];
  return stated;
}

// What the devices of a bound pod's claims take of the node's cpu, memory and the like.
Quantities taken_by_claims(const api::Pod& pod) {
  const auto millis = [](const api::Quantity& quantity) {
    return std::max<Millis>(parse_quantity(quantity.text()).value_or(0), 0);
  };
  Quantities sum;
  if (pod.spec().node_name().empty()) return sum;
  for (const api::ClaimedResources& claim :
       pod.status().node_allocatable_resource_claim_statuses()) {
    add(sum, to_quantities(claim.resources()));
    for (const auto& mapping : claim.mapping()) sum[mapping.name()] += millis(mapping.quantity());
    for (const auto& overhead : claim.overhead()) {
      sum[overhead.name()] +=
          millis(overhead.per_pod()) + millis(overhead.per_container()) * claim.containers_size();
    }
  }
  return sum;
}

void count_gpus(const std::vector<ContainerUse>& uses, Demand& demand) {
  std::vector<int> by_container;
  for (const ContainerUse& use : uses) {
    Millis sum = 0;
    for (const auto& [name, quantity] : use.quantities) {
      if (name == kNvidiaGpu || name == kAmdGpu) sum += quantity;
    }
    const auto gpus = static_cast<int>(std::min<int64_t>(to_amount(kNvidiaGpu, sum), kMaxGpus + 1));
    if (use.kind == ContainerUse::Kind::kInit) {
      demand.init_gpus = std::max(demand.init_gpus, gpus);
    } else if (gpus > 0) {
      by_container.push_back(gpus);
    }
  }
  demand.container_gpus = std::move(by_container);
}

// A pod with requests of its own gets no CPUs or memory to itself.
bool is_guaranteed(const api::PodSpec& spec) {
  const auto is_exact = [](const api::Container& container) {
    if (container.resources().limits_size() < 2) return false;
    Quantities requests = to_quantities(container.resources().requests());
    Quantities limits = to_quantities(container.resources().limits());
    return std::ranges::all_of(std::array{"cpu", "memory"}, [&](const char* name) {
      return limits[name] > 0 && limits[name] == requests[name];
    });
  };
  return spec.resources().requests().empty() && std::ranges::all_of(spec.containers(), is_exact) &&
         std::ranges::all_of(spec.init_containers(), is_exact);
}

std::vector<AlignedRequests> aligned_requests(const std::vector<ContainerUse>& uses,
                                              bool is_guaranteed) {
  std::vector<AlignedRequests> all;
  for (const ContainerUse& use : uses) {
    Resources requests = to_resources(use.quantities);
    std::erase_if(requests, [&](const Resource& one) {
      if (!is_pod_level_resource(one.name)) return !is_extended_resource(one.name);
      return !is_guaranteed || (one.name == kCpu && one.amount % 1000 != 0);
    });
    if (!requests.empty())
      all.push_back({std::move(requests), use.kind == ContainerUse::Kind::kInit});
  }
  return all;
}

}  // namespace

bool is_sidecar(const api::Container& init_container) {
  return init_container.restart_policy() == "Always";
}

bool is_pod_level_resource(std::string_view name) {
  return name == kCpu || name == kMemory || name.starts_with("hugepages-");
}

Quantities container_total(const api::PodSpec& spec, bool of_limits) {
  return total_of(uses_of(spec, [&](const api::Container& container) {
    const api::ResourceRequirements& resources = container.resources();
    return to_quantities(of_limits ? resources.limits() : resources.requests());
  }));
}

std::string add_up_requests(const api::Pod& pod, Demand& demand) {
  const api::PodSpec& spec = pod.spec();
  std::string problem;
  std::vector<ContainerUse> uses =
      uses_of(spec, [&](const api::Container& one) { return requests_of(pod, one, problem); });
  count_gpus(uses, demand);
  demand.aligned = aligned_requests(uses, is_guaranteed(spec));

  const Quantities pod_level = pod_level_requests(pod, problem);
  const Quantities claimed = taken_by_claims(pod);
  const Quantities overhead = to_quantities(spec.overhead(), &problem);
  const auto total = [&] {
    Quantities sum = total_of(uses);
    add(sum, claimed);
    for (const auto& [name, quantity] : pod_level) {
      if (is_pod_level_resource(name)) sum[name] = quantity;
    }
    add(sum, overhead);
    sum.erase(std::string(kPods));
    return sum;
  };
  const Quantities requests = total();
  demand.requests = to_resources(requests);

  for (const auto& [name, stand_in] : {std::pair(kCpu, kScoredCpu), {kMemory, kScoredMemory}}) {
    if (!pod_level.empty() && requests.contains(name)) continue;
    for (ContainerUse& use : uses) use.quantities.try_emplace(std::string(name), stand_in);
  }
  Quantities scored = total();
  demand.scored_cpu_millis = to_amount(kCpu, scored[std::string(kCpu)]);
  demand.scored_memory_bytes = to_amount(kMemory, scored[std::string(kMemory)]);
  return problem;
}

}  // namespace platoon
