#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "scheduler/state/cluster_state.h"

namespace platoon {

// Every tentative change to the cluster. Nodes, queues, devices and the plugins' tallies follow the
// pods on the nodes, so each sees the change at once. Each change logs its inverse as plain data,
// and undoing cannot fail. The destructor undoes whatever was not committed.
class Transaction {
 public:
  struct Savepoint {
    size_t changes = 0;
  };

  // Is told when a pod that it placed is taken back.
  class Observer {
   public:
    virtual void unplaced() = 0;

   protected:
    ~Observer() = default;
  };

  // Undoes, at its end, all that was changed in its lifetime.
  class Scope {
   public:
    explicit Scope(Transaction& transaction);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Transaction& transaction_;
    Savepoint start_;
    std::optional<uint64_t> checksum_;
  };

  explicit Transaction(ClusterState& state) : state_(state), checksum_(checksum()) {}
  ~Transaction() { roll_back(); }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  const Cluster& cluster() const { return state_.cluster; }
  const ClusterState& state() const { return state_; }

  // Puts a pod on a node, without asking whether it fits.
  void place(const TrackedPod& pod, NodeId node, Observer* observer = nullptr);
  // Takes a pod off the node that it uses, as if it had ended.
  void remove(const TrackedPod& pod);
  // The same, and it spends the pod's disruption budget.
  void evict(const TrackedPod& pod);
  // Takes a hold's placeholders off their nodes, unless they are off already.
  void lift(Hold& hold);
  // A claim stays allocated for a moment after its pods have gone. From here on it counts as free.
  void free_unused_claims();

  // Whether it asks what would be if some pods were gone.
  bool is_trial() const { return are_claims_free_; }
  // Equal for the same changes in the same order.
  uint64_t fingerprint() const;

  Savepoint savepoint() const { return {log_.size()}; }
  void roll_back_to(Savepoint savepoint);
  void roll_back();
  // Leaves the placed pods on their nodes, and puts back the holds. No pod may have been removed.
  void commit();

 private:
  struct Change {
    enum class Kind { kPlace, kRemove, kSpend, kLift, kFreeClaims };

    Kind kind;
    NodeId node = kNoNode;
    const TrackedPod* pod = nullptr;
    Observer* observer = nullptr;
    Hold* hold = nullptr;
  };

  void undo(const Change& change);
  void set_claims_free(bool are_free);
  // Of all tallies. Nothing unless invariants are checked.
  std::optional<uint64_t> checksum() const;

  ClusterState& state_;
  std::optional<uint64_t> checksum_;
  std::vector<Change> log_;
  bool are_claims_free_ = false;
};

}  // namespace platoon
