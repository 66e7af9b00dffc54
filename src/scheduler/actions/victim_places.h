#pragma once

// The places in which a taker could go, and the candidates that stand in each.

#include <functional>
#include <span>
#include <vector>

#include "scheduler/actions/room_estimate.h"
#include "scheduler/actions/victim_search.h"

namespace platoon {

// A node for a lone pod, and for a gang a domain that its rules allow.
struct VictimPlace {
  std::vector<NodeId> nodes;
  std::vector<const Candidate*> candidates;  // Nearest in the tree first, then least harmful.
  const Charges* need = nullptr;             // What the taker would use there.
};

class VictimPlaces {
 public:
  // With `nodes` it looks only there for victims, and elsewhere at free room alone.
  VictimPlaces(const VictimSearch& search, const VictimTerms& terms, VictimScreen& screen,
               const std::vector<NodeId>* nodes);

  const std::vector<Candidate>& candidates() const { return candidates_; }
  // Both count those too that no law lets it take. The nodes are known only in a round.
  size_t found() const { return found_; }
  const NodeSet& nodes_found() const { return nodes_found_; }
  // With no candidate gone. Ask only if there are candidates.
  const RoomEstimate& room() const { return *room_; }
  std::span<const Candidate* const> on(NodeId node) const;
  using Occupant = std::pair<const Candidate*, const TrackedPod*>;
  std::span<const Occupant> pods_on(NodeId node) const;
  std::vector<const Candidate*> spares_of(const Group& gang) const;
  bool can_go_whole(const Group& gang) const { return whole_gangs_.contains(&gang); }
  bool depends_on_models() const { return !terms_.models.empty(); }

  // Whether the taker stays within its queues' limits without these victims.
  bool keeps_limits(std::span<const Candidate* const> victims) const;
  bool relieves_limit(std::span<const Candidate* const> victims, const Candidate& next) const;

  void for_each(const std::function<void(const VictimPlace&)>& visit);

 private:
  using Excess = VictimTerms::Excess;

  std::vector<NodeId> with_free_room(const std::vector<NodeId>& nodes) const;
  void keep_lawful(Obstacles& obstacles);
  void probe_constraints();
  void index();
  const std::string& model_of(NodeId node) const {
    return taker_.cluster().state(node).node().gpu_model;
  }
  void visit_domains(bool takes_far, const std::function<void(const VictimPlace&)>& visit);
  void visit_nodes(const std::vector<NodeId>& nodes, bool takes_far,
                   const std::function<void(const VictimPlace&)>& visit);

  const VictimSearch& search_;
  const Clearing& taker_;
  const VictimTerms& terms_;
  std::optional<RoomEstimate> room_;
  std::vector<Candidate> candidates_;
  size_t found_ = 0;
  NodeSet nodes_found_;
  bool has_far_obstacles_ = false;  // A pod on one node can keep the taker off another.
  // By node, if some are closed until far pods have gone: whether the constraints let a member on.
  std::vector<bool> is_open_now_;
  std::map<std::string, Charges> needs_;
  // The candidates of each node follow those of the one before.
  std::vector<const Candidate*> by_node_;
  std::vector<Occupant> occupants_;
  std::vector<size_t> node_starts_;
  std::vector<size_t> node_ends_;
  absl::flat_hash_map<const Group*, std::vector<const Candidate*>> spares_;
  absl::flat_hash_set<const Group*> whole_gangs_;
  VictimPlace place_;
  size_t visits_ = 0;
  std::vector<size_t> seen_at_;  // By candidate.
};

}  // namespace platoon
