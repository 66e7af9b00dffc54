#pragma once

// Works out where and when a waiting group's minimum will first fit.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/actions/action.h"
#include "scheduler/actions/room_estimate.h"

namespace platoon {

struct ReservationPlan {
  Seats seats;
  Time start;
  Pods blockers;  // Those that must end, or be evicted, first.
  double idle_gpu_seconds = 0;
  bool is_guaranteed = false;
};

class ReservationPlanner {
 public:
  enum class Ends { kForeseeable, kStated };

  // With `has_waited_long` the group need only fit beside the other queues' guaranteed demand.
  ReservationPlanner(const Context& context, Attempt& attempt, const Reservation& record,
                     bool has_waited_long, Ends ends = Ends::kForeseeable);

  // Whether its queue has the share for the group once all its present jobs that can end have.
  bool has_share() const { return share_ends_.has_value(); }
  // Nothing if the group would not fit even if all pods that can end did.
  std::optional<ReservationPlan> plan();
  // The same for seats that it holds already; nothing if they are no good any more.
  std::optional<ReservationPlan> review(const Hold& hold);
  // Whether a node would close too soon for a job that starts only then.
  bool meets_a_window(const ReservationPlan& plan) const;
  // The jobs without a foreseeable end, if the group would fit were they gone too.
  std::vector<std::string> endless_jobs();

 private:
  struct Departure {
    Time at;
    const TrackedPod* pod;
    bool is_eviction;  // It stays until the group starts, and is evicted then.
  };

  std::optional<Departure> departure_of(const TrackedPod& pod);
  std::optional<Time> evictable_at(const TrackedPod& pod) const;
  std::optional<size_t> ends_for_share(bool has_waited_long) const;
  bool closes_too_soon(NodeId node, Time start) const;
  std::optional<ReservationPlan> plan_on_open_nodes();
  Pods first_pods(size_t count) const;
  std::optional<Seats> seats_on_latest(size_t count, const RoomEstimate& room);
  ReservationPlan complete(Seats seats, size_t count) const;

  const Context& context_;
  ClusterState& state_;
  const Group& group_;
  const Reservation& record_;
  Clearing clearing_;
  Duration time_needed_;
  std::vector<Departure> departures_;  // Soonest first.
  Pods endless_;
  std::optional<size_t> share_ends_;  // How many departures its queue's share needs.
  absl::flat_hash_map<const Group*, GpuAmount> gang_gpus_;
};

// The pods that a job within its guarantee could evict if all had had their minimum run time.
// Unless it reserves against those, young borrowers can take turns at keeping it out.
std::set<std::string> victims_once_ripe(const Context& context, Attempt& attempt,
                                        const Diagnosis& why);

// The quick part of has_share(): whether the group alone fits its queue's share.
bool fits_share_alone(const QueueTree& queues, const Group& group, bool has_waited_long);

}  // namespace platoon
