#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/actions/clearing.h"

namespace platoon {

// The nodes that will be free soonest for a group's minimum.
struct Reservation {
  std::vector<Assignment> seats;
  std::vector<std::string> blockers;  // The uids of the pods on them that must end first.
};

// Nothing if the group would not fit even if all pods that can end did.
std::optional<Reservation> plan_reservation(Cluster& cluster, Attempt& attempt,
                                            const QueueTree& queues, Time now);

// When the pod will have ended by what it declares; nothing if it does not say, or has run over.
std::optional<Time> expected_end(const TrackedPod& pod, Time now);

// How long some pods will take to end. Less is sooner.
struct Outlook {
  int64_t undeclared_gpus = 0;
  int undeclared_pods = 0;
  Time last_declared_end = Time::min();

  void add(const TrackedPod& pod, const Cluster& cluster, Time now);
  auto operator<=>(const Outlook&) const = default;
};

}  // namespace platoon
