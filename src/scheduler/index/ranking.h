#pragma once

#include <memory>
#include <vector>

#include "scheduler/index/domain_tree.h"
#include "scheduler/index/refinement.h"
#include "scheduler/state/shape_evaluator.h"

namespace platoon {

// For one shape: the room and score of every node, and the room and best node of every domain.
// Nodes rank by score, then by the tightness of their domains from the narrowest up, then by name.
class Ranking {
 public:
  Ranking(const Cluster& cluster, std::shared_ptr<const ShapeEvaluator> evaluator);
  // For the pods of that shape that have these rules.
  Ranking(Ranking plain, Rules rules);

  // Evaluates the nodes that have changed since the last call. All answers are as of that call.
  void update(const std::shared_ptr<const DomainTree>& tree);
  void update();
  // Until the next update() with a tree, it gives no answers.
  void drop_tree() { tree_.reset(); }

  const ShapeEvaluator& evaluator() const { return *evaluator_; }
  const DomainTree& tree() const { return *tree_; }

  const Rules& rules() const;

  // These two need no update().
  int room_now(NodeId node) const;
  // For a node that only a rule about pods or volumes keeps out.
  std::string rejection(NodeId node) const;

  // Whether the filters that read only the Node object let the shape in.
  bool admits(NodeId node) const { return ratings_[node].room_by_object > 0; }
  // In the order of the tree.
  std::vector<NodeId> nodes_with_room(DomainId id) const;
  // What stated preferences give the best node of a domain.
  int64_t preference(DomainId id) const;
  // Those of `nodes` that stated preferences like best; none for a ranking without rules.
  std::vector<NodeId> most_preferred(std::vector<NodeId> nodes) const;
  // For a ranking with rules: until it is lifted, no other node has room.
  void restrict_to(std::span<const NodeId> nodes);
  void lift_restriction();

  int64_t room(DomainId id) const { return summary(id).room; }
  // The most room that one node of the domain has.
  int largest_room(DomainId id) const { return summary(id).largest; }
  // kNoDomain if no node has room.
  DomainId best_node(DomainId id) const { return summary(id).best; }
  int64_t best_score(DomainId id) const { return summary(id).score; }
  // Whether the best node of `a` ranks above that of `b`.
  bool ranks_above(DomainId a, DomainId b) const { return above(summary(a), summary(b)); }

  // The rooms of a domain's nodes, rounded down to a multiple of `step`, largest first, until they
  // add up to `enough`.
  std::vector<int> largest_rooms(DomainId id, int64_t enough, int step) const;

  // Walks the nodes of a domain, best first. An update() of the ranking voids it.
  class Cursor {
   public:
    Cursor(const Ranking& ranking, DomainId id);
    // Skips for good the nodes with less than `room`, which is above 0. kNoDomain at the end.
    DomainId next(int room = 1);

   private:
    const Ranking* ranking_;
    std::vector<VertexId> heap_;
  };

 private:
  struct Summary {
    int64_t room = 0;
    int64_t score = 0;
    int largest = 0;
    DomainId best = kNoDomain;
  };

  const Summary& summary(DomainId id) const { return summaries_[(*tree_)[id].vertex]; }
  bool above(const Summary& a, const Summary& b) const;
  void rate_changed_nodes();
  void summarize(VertexId id);
  void summarize_all();

  const Cluster* cluster_;
  std::shared_ptr<const ShapeEvaluator> evaluator_;
  std::shared_ptr<const DomainTree> tree_;
  Cluster::Version version_ = 0;
  std::vector<NodeRating> ratings_;  // By NodeId.
  std::vector<Summary> summaries_;   // By VertexId.
  std::vector<NodeId> changed_;
  std::optional<Refinement> refined_;
  std::vector<bool> allowed_;  // By NodeId; empty without a restriction.
};

}  // namespace platoon
