#pragma once

#include <deque>

#include "scheduler/actions/moves/movables.h"

namespace platoon {

// The pods that a controller would make in place of those that move, as a group that waits.
class Successors {
 public:
  Successors(const Context& context, const Movable& movable);

  // Places them under all their job's rules, once the transaction has removed the pods that they
  // stand for. Adds each of those to `seats` with its new node.
  bool place(Transaction& transaction, std::vector<PodOnNode>& seats);

 private:
  const Node& old_node(const Member& member) const;
  bool is_worse(const Seats& seats, const DomainTree& tree) const;

  const Context& context_;
  const Movable& movable_;
  std::deque<TrackedPod> pods_;
  Group group_;
};

}  // namespace platoon
