#pragma once

#include <deque>

#include "scheduler/state/transaction.h"

namespace platoon {

// Closes nodes to every search for as long as it lives, each by a pod that takes all its pods. Its
// end undoes whatever else the transaction has done since.
class Fences {
 public:
  explicit Fences(Transaction& transaction) : transaction_(transaction), scope_(transaction) {}

  void close(NodeId node) {
    TrackedPod& fence = pods_.emplace_back();
    fence.is_placeholder = true;
    fence.requests = {
        {ResourceId::kPods, transaction_.cluster().state(node).allocatable(ResourceId::kPods)}};
    transaction_.place(fence, node);
  }

 private:
  Transaction& transaction_;
  std::deque<TrackedPod> pods_;
  Transaction::Scope scope_;
};

}  // namespace platoon
