#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "scheduler/index/domain_tree.h"
#include "scheduler/index/refinement.h"
#include "scheduler/index/resource_table.h"

namespace platoon {

// For one shape: the room and score of every node, and the room and best node of every domain.
// Nodes rank by score, then by the tightness of their domains from the narrowest up, then by name.
class Ranking {
 public:
  Ranking(const Cluster& cluster, ResourceTable& resources,
          std::shared_ptr<const ShapeEvaluator> evaluator, Rules rules);

  // For a new one with rules: takes over what the ranking without rules knows.
  void start_from(const Ranking& plain);
  // Whether the pods name their few hosts, and those of them that have room, by id.
  bool is_pinned() const { return hosts_ || evaluator_->admitted().is_pinned(); }
  std::vector<NodeId> pinned_nodes() const { return ratings_.indexes(); }

  // Brings it up to date on this tree, which must outlive its use. Returns false if it has yielded,
  // and then shows only the nodes that it has got to.
  bool open(const DomainTree& tree, Refinement::Pace pace);
  bool is_new() const { return tree_ == nullptr; }
  // Evaluates the nodes that have changed since the last call. All answers are as of that call.
  void update();
  // Whether a search that gave up, or has yet to be done, may hide some room.
  bool is_in_doubt() const { return refined_ && refined_->is_in_doubt(); }
  bool has_unasked_nodes() const { return refined_ && refined_->has_unasked_nodes(); }
  size_t bytes() const;

  const Cluster& cluster() const { return *cluster_; }
  const ShapeEvaluator& evaluator() const { return *evaluator_; }
  int64_t evaluator_uses() const { return evaluator_.use_count(); }
  ResourceTable& resources() const { return *resources_; }
  const DomainTree& tree() const { return *tree_; }

  const Rules& rules() const;

  // These two need no update().
  int room_now(NodeId node) const;
  // For a node that only a rule about pods or volumes keeps out.
  std::string rejection(NodeId node) const;

  // Whether the filters that read only the Node object let the shape in.
  bool admits(NodeId node) const { return evaluator_->admitted().contains(node); }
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
  DomainId best_node(DomainId id) const { return tree_->domain_of(summary(id).best); }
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
    NodeId best = kNoNode;

    bool operator==(const Summary&) const = default;
  };

  const Summary& summary(DomainId id) const { return summaries_[(*tree_)[id].vertex]; }
  bool above(const Summary& a, const Summary& b) const;
  bool rate_changed_nodes(std::optional<Refinement::Pace> pace);
  void rate(NodeId id);
  void summarize(VertexId id);
  void summarize_paths(std::span<const NodeId> nodes);
  void summarize_below(VertexId id, Cluster::Version made_after);
  void summarize_changes();
  void summarize_all();

  const Cluster* cluster_;
  ResourceTable* resources_;
  std::shared_ptr<const ShapeEvaluator> evaluator_;
  const DomainTree* tree_ = nullptr;
  uint64_t tree_serial_ = 0;
  Cluster::Version tree_version_ = 0;
  Cluster::Version version_ = 0;
  SparseArray<NodeRating> ratings_;  // By NodeId.
  SparseArray<Summary> summaries_;   // By VertexId.
  std::vector<NodeId> changed_;
  std::optional<Refinement> refined_;
  std::optional<Hosts> hosts_;                  // That its rules name.
  std::optional<std::vector<NodeId>> allowed_;  // Sorted.
  // The summaries without the restriction, for as long as no node changes.
  std::optional<SparseArray<Summary>> unrestricted_;
};

}  // namespace platoon
