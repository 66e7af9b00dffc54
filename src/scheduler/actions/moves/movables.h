#pragma once

// The jobs that could be moved for a taker.

#include <deque>

#include "scheduler/actions/action.h"
#include "scheduler/actions/clearing.h"

namespace platoon {

struct MoveCost {
  double pods = 0;
  double rated = 0;  // These two are as in LostWork.
  double real = 0;

  MoveCost& operator+=(const MoveCost& other) {
    pods += other.pods;
    rated += other.rated;
    real += other.real;
    return *this;
  }
};

// Pods that move together: a lone pod, a spare member of a gang, or a whole gang.
struct Movable {
  Pods pods;  // By rank.
  const Group* gang = nullptr;
  bool is_spare = false;
  MoveCost cost;
  GpuAmount largest;  // The GPUs of its largest pod.
};
using MovableSet = std::vector<const Movable*>;

MoveCost cost_of(const MovableSet& some);
Pods pods_in(const MovableSet& some);
// Of its gang, or else its own.
std::string title_of(const TrackedPod& pod);

// False if no job has opted in. It costs nothing.
bool has_movable_jobs(const Context& context);

class Movables {
 public:
  // Notes in `wake` what could make more of them.
  Movables(const Context& context, const Group& taker, WakeOn& wake);

  const std::deque<Movable>& all() const { return all_; }
  // Why the first job that has opted in and cannot go does not, if there is any.
  const std::optional<cause::NoMove>& obstacle() const { return obstacle_; }
  // The ways to move a pod, with the smallest first.
  std::span<const Movable* const> ways_for(const Pod& pod) const;
  // Whether budgets and the gangs' minimums let these go at once.
  bool can_go_together(const MovableSet& some) const;

 private:
  bool has_opted_in(const TrackedPod& pod) const;
  void add_gang(const Group& gang);
  void add(Movable movable);
  std::optional<cause::NoMove::Kind> what_keeps(const Pods& pods);
  std::optional<cause::NoMove::Kind> what_keeps(const TrackedPod& pod);
  bool is_made_again(const Pods& pods) const;
  bool has_come(Time time);

  const Context& context_;
  ClusterState& state_;
  const Group& taker_;
  WakeOn& wake_;
  std::deque<Movable> all_;
  std::optional<cause::NoMove> obstacle_;
  absl::flat_hash_map<const Pod*, absl::InlinedVector<const Movable*, 2>> ways_;
};

}  // namespace platoon
