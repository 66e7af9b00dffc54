#pragma once

#include <span>
#include <vector>

#include "scheduler/index/ranking.h"
#include "scheduler/placement/compact.h"
#include "scheduler/placement/footprint.h"
#include "scheduler/state/transaction.h"

namespace platoon {

// A pod that is to be placed. Members with the same ranking are interchangeable.
struct Member {
  const Pod* pod;
  std::span<const Amount> requests;
  Ranking* ranking;
  int order;  // Its place in the group by rank.
  // Has room wherever `ranking` may have once other members are seated. Mostly the same.
  Ranking* bound;
};

struct Assignment {
  Member member;
  NodeId node;
};

// The members that have seats in a transaction. Each sees those seated before it. Rolling the
// transaction back takes seats away here too.
class Layout final : Transaction::Observer {
 public:
  Layout(Transaction& transaction, const DomainTree& tree)
      : transaction_(&transaction), tree_(&tree), footprint_(tree) {}
  ~Layout() {
    if (!seats_.empty()) transaction_->roll_back_to(savepoints_.front());
  }
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  Transaction& transaction() { return *transaction_; }
  const Cluster& cluster() const { return transaction_->cluster(); }
  const ClusterState& state() const { return transaction_->state(); }
  const DomainTree& tree() const { return *tree_; }
  const Footprint& footprint() const { return footprint_; }
  const std::vector<Assignment>& seats() const { return seats_; }
  size_t size() const { return seats_.size(); }

  // Counts a member that was placed earlier towards the footprint.
  void anchor(NodeId node) { footprint_.add(node); }

  // False if the member does not pass the filters there.
  bool try_seat(const Member& member, NodeId node);
  // Returns how many of the members, from the first, found a seat.
  size_t try_shares(std::span<const Member> members, std::span<const Share> shares);
  // For a layout that has been tried already.
  void seat(const Member& member, NodeId node);
  void seat(std::span<const Assignment> seats);
  // Returns the seats that it took back, in their order.
  std::vector<Assignment> undo_to(size_t size);
  // Commits the transaction, and returns the seats.
  std::vector<Assignment> commit();

 private:
  void unplaced() override;

  Transaction* transaction_;
  const DomainTree* tree_;
  Footprint footprint_;
  std::vector<Assignment> seats_;
  std::vector<Transaction::Savepoint> savepoints_;  // From just before each seat.
};

std::vector<PodOnNode> pods_on_nodes(std::span<const Assignment> seats);
NodeSet nodes_of(std::span<const Assignment> seats);

// Interchangeable members, by rank.
struct Role {
  Ranking* ranking;
  Ranking* bound;
  std::vector<Member> members;

  int size() const { return static_cast<int>(members.size()); }
};

// Hardest to place first. Updates the rankings.
std::vector<Role> roles_of(std::span<const Member> members);

// Whether seating one of them can change what the rules of another say of other nodes.
bool affect_each_other(std::span<const Member> members);

}  // namespace platoon
