#include "plugins/numa/topology_match.h"

#include <algorithm>
#include <map>
#include <set>

#include "model/gpu_links.h"
#include "plugins/numa/topology_manager.h"

namespace platoon {
namespace {

// The filter is asked again after each pod, so a count beyond this need not be exact.
constexpr int kMostCounted = 8;
constexpr int kMostOrders = 24;
constexpr size_t kMostWays = 32;

using Aligned = SharedList<AlignedRequests>;

// A report, and the node's pods that it does not include, oldest first.
struct NumaView {
  NumaTopology topology;
  std::vector<const Pod*> unreported;
  std::vector<NumaTopology> possible;  // If pods have gone since, each way in which it may stand.
};

// The zones in which the pods that are left may be, within what the report shows as used. None if
// there are too many ways, or if a pod does not lie in one zone.
std::vector<NumaTopology> ways_to_hold(const NumaTopology& report,
                                       std::span<const Pod* const> pods) {
  NumaTopology empty = report;
  for (NumaZone& zone : empty.zones) zone.available = zone.allocatable;
  std::set<NumaTopology> ways = {empty};
  const auto add = [&](const Resources& requests) {
    for (const NumaTopology& way : std::exchange(ways, {})) {
      for (size_t i = 0; i < way.zones.size() && ways.size() <= kMostWays; ++i) {
        NumaTopology next = way;
        Resources& available = next.zones[i].available;
        const bool fits = std::ranges::all_of(requests, [&](const Resource& one) {
          const auto lists = [&](const NumaZone& zone) {
            return amount_of(zone.allocatable, one.name) > 0;
          };
          if (std::ranges::none_of(report.zones, lists)) return true;
          const int64_t left = amount_of(available, one.name) - one.amount;
          set_amount(available, one.name, left);
          return left >= amount_of(report.zones[i].available, one.name);
        });
        if (fits) ways.insert(std::move(next));
      }
    }
    if (ways.size() > kMostWays) ways.clear();
  };
  for (const Pod* pod : pods) {
    const Aligned& containers = pod->demand.aligned;
    if (report.policy.is_pod_scope) {
      add(TopologyManager::total_of(containers.get()));
      continue;
    }
    if (std::ranges::any_of(containers, &AlignedRequests::is_init)) return {};
    for (const AlignedRequests& container : containers) add(container.requests);
  }
  return {ways.begin(), ways.end()};
}

NumaPolicy policy_of(const Node& node) {
  return node.numa ? node.numa->policy : node.gpus.numa_policy;
}

std::vector<const Pod*> aligned_pods(const NodeState& node) {
  std::vector<const Pod*> pods;
  std::ranges::copy_if(node.pods(), std::back_inserter(pods),
                       [](const Pod* pod) { return !pod->demand.aligned.empty(); });
  std::ranges::sort(pods, {}, [](const Pod* pod) {
    return std::tuple(pod->node_name.empty(), pod->started, std::string_view(pod->uid));
  });
  return pods;
}

// The report gives only sums, so it is taken to include the oldest pods that they have room for.
NumaView from_topology(const NodeState& node) {
  NumaView view{*node.node().numa};
  std::map<std::string, __int128_t> used;
  for (const NumaZone& zone : view.topology.zones) {
    for (const auto& [name, amount] : zone.allocatable)
      used[name] += amount - amount_of(zone.available, name);
  }
  std::map<std::string, __int128_t> explained;
  std::vector<const Pod*> reported;
  for (const Pod* pod : aligned_pods(node)) {
    const Resources total = TopologyManager::total_of(pod->demand.aligned.get());
    const auto is_covered = [&](const Resource& one) {
      return !used.contains(one.name) || explained[one.name] + one.amount <= used[one.name];
    };
    if (pod->node_name.empty() || !std::ranges::all_of(total, is_covered)) {
      view.unreported.push_back(pod);
      continue;
    }
    for (const auto& [name, amount] : total) explained[name] += amount;
    reported.push_back(pod);
  }
  const auto is_stale = [&](const auto& entry) { return explained[entry.first] < entry.second; };
  if (std::ranges::any_of(used, is_stale)) view.possible = ways_to_hold(view.topology, reported);
  // Where a pod was that has gone is not known, but no zone holds more than all that are left.
  for (NumaZone& zone : view.topology.zones) {
    for (const auto& [name, amount] : zone.allocatable) {
      if (amount - explained[name] > amount_of(zone.available, name))
        set_amount(zone.available, name, static_cast<int64_t>(amount - explained[name]));
    }
  }
  return view;
}

// The agent knows only GPUs, but which pod has which.
NumaView from_agent(const NodeState& state) {
  const Node& node = state.node();
  const GpuReport& report = node.gpus;
  NumaView view{{report.numa_policy}};
  const std::string_view name =
      report.links && report.links->vendor() == GpuVendor::kAmd ? kAmdGpu : kNvidiaGpu;
  // Shared or sliced GPUs, and those of claims, are not the ones of the printout.
  if (!report.links || !node.served_resources.empty() ||
      amount_of(node.allocatable, name) > report.links->count())
    return view;
  GpuSet taken = report.unhealthy;
  for (const Pod* pod : aligned_pods(state)) {
    const GpuSet held = pod->node_name.empty() ? 0 : report.held_by(pod->key());
    taken |= held;
    if (held == 0) view.unreported.push_back(pod);
  }
  for (const GpuSet zone : report.links->numa_nodes()) {
    const auto amount = [&](GpuSet gpus) {
      return Resources{{std::string(name), std::popcount(gpus)}};
    };
    view.topology.zones.push_back({amount(zone), amount(zone), amount(zone & ~taken)});
  }
  return view;
}

// Pods that are bound at about the same time reach the kubelet in any order.
bool admits_in_any_order(const TopologyManager& manager, std::vector<Aligned> pods) {
  std::ranges::sort(pods);
  for (int orders = 0; orders < kMostOrders; ++orders) {
    TopologyManager kubelet = manager;
    if (!std::ranges::all_of(pods, [&](const Aligned& pod) { return kubelet.admit(pod.get()); }))
      return false;
    if (!std::next_permutation(pods.begin(), pods.end())) break;
  }
  return true;
}

Fit fit_in(const NumaTopology& topology, std::span<const Pod* const> unreported,
           const Aligned& own) {
  TopologyManager manager(topology);
  if (!manager.aligns_any(own.get())) return Fit::yes();
  std::vector<Aligned> pods;
  for (const Pod* pod : unreported) {
    if (manager.aligns_any(pod->demand.aligned.get())) pods.push_back(pod->demand.aligned);
  }
  // A pod whose admission is in doubt already is no reason to keep others out.
  if (!admits_in_any_order(manager, pods)) {
    for (const Aligned& pod : std::exchange(pods, {})) manager.admit(pod.get());
  }
  for (int count = 0; count < kMostCounted; ++count) {
    pods.push_back(own);
    if (!admits_in_any_order(manager, pods)) return {count};
  }
  return Fit::yes();
}

}  // namespace

Fit NodeResourceTopologyMatch::filter(const Shape& shape, const NodeState& node) const {
  const Aligned& own = shape.demand.aligned;
  if (own.empty() || policy_of(node.node()).kind == NumaPolicy::Kind::kLenient) return Fit::yes();
  const NumaView view = node.node().numa ? from_topology(node) : from_agent(node);
  if (view.possible.empty()) return fit_in(view.topology, view.unreported, own);
  Fit least = Fit::yes();
  for (auto way = view.possible.begin(); way != view.possible.end() && least.pods > 0; ++way)
    least.pods = std::min(least.pods, fit_in(*way, view.unreported, own).pods);
  return least;
}

std::string NodeResourceTopologyMatch::rejection(const Shape& /*shape*/,
                                                 const NodeState& node) const {
  const bool is_single = policy_of(node.node()).kind == NumaPolicy::Kind::kSingleNode;
  return std::string("node(s) could not align the pod under the NUMA policy ") +
         (is_single ? "single-numa-node" : "restricted");
}

}  // namespace platoon
