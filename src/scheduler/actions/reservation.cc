#include "scheduler/actions/reservation.h"

#include <algorithm>

#include "scheduler/state/holds.h"

namespace platoon {
namespace {

bool can_end(const TrackedPod& pod) {
  return !pod.is_placeholder && !pod.seems_endless && !pod.belongs_to_node();
}

}  // namespace

std::optional<Time> expected_end(const TrackedPod& pod, Time now) {
  if (pod.terminating) return std::max(pod.leaves_by.value_or(now), now);
  if (!pod.runtime || pod.started + *pod.runtime < now) return std::nullopt;
  return pod.started + *pod.runtime;
}

void Outlook::add(const TrackedPod& pod, const Cluster& cluster, Time now) {
  if (const auto end = expected_end(pod, now)) {
    last_declared_end = std::max(last_declared_end, *end);
  } else if (!pod.accepts_eviction) {
    undeclared_gpus += cluster.gpus_of(pod).ceil();
    ++undeclared_pods;
  }
}

std::optional<Reservation> plan_reservation(Cluster& cluster, Attempt& attempt,
                                            const QueueTree& queues, Time now) {
  struct Departure {
    Outlook outlook;
    const std::string* node;
    Batch pods;
  };
  Clearing clearing(attempt, queues);
  std::vector<Departure> departures;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (!cluster.exists(id) || !clearing.is_useful(cluster.state(id))) continue;
    // Each that says when it ends goes by itself, and the others of a node together.
    Departure undeclared{{}, &cluster.state(id).node().name};
    for (const Pod* listed : cluster.state(id).pods()) {
      const TrackedPod& pod = tracked(*listed);
      if (!can_end(pod) || pod.group == &attempt.group()) continue;
      Departure& own = expected_end(pod, now)
                           ? departures.emplace_back(Departure{{}, undeclared.node})
                           : undeclared;
      own.outlook.add(pod, cluster, now);
      own.pods.push_back(&pod);
    }
    if (!undeclared.pods.empty()) departures.push_back(std::move(undeclared));
  }
  std::ranges::sort(departures, [](const Departure& a, const Departure& b) {
    return std::tie(a.outlook, *a.node, a.pods[0]->uid) <
           std::tie(b.outlook, *b.node, b.pods[0]->uid);
  });
  std::vector<Batch> batches;
  batches.reserve(departures.size());
  for (Departure& departure : departures) batches.push_back(std::move(departure.pods));
  const std::optional<size_t> count = clearing.take_until_it_fits(batches);
  if (!count) return std::nullopt;

  Reservation reservation{clearing.seats()};
  const absl::flat_hash_set<NodeId> nodes = nodes_of(reservation.seats);
  for (const Batch& batch : std::span(batches).first(*count)) {
    for (const TrackedPod* pod : batch) {
      if (nodes.contains(pod->node)) reservation.blockers.push_back(pod->uid);
    }
  }
  return reservation;
}

}  // namespace platoon
