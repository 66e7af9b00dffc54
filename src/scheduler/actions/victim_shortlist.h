#pragma once

#include <vector>

#include "scheduler/actions/victim_screen.h"
#include "scheduler/actions/victim_search.h"
#include "scheduler/actions/victim_terms.h"

namespace platoon {

// The nodes on which evictions could make room for a taker, the most promising first. One quick
// look at each pod gives a lower bound of the harm on each node, so a search can stop once the
// nodes that are left cannot do better than its plan.
class VictimShortlist {
 public:
  // Leaves out the nodes that have been searched.
  VictimShortlist(const VictimSearch& search, const VictimTerms& terms, VictimScreen& screen,
                  const NodeSet& searched);

  bool empty() const { return next_ == batches_.size(); }
  // The next nodes: at least so many if there are, and enough for the taker if they were empty.
  std::vector<NodeId> take(size_t count);
  bool could_beat(const Preemption& plan) const;
  // In terms that hold from one part of the list to the next.
  Harm harm_of(const Preemption& plan) const;
  // Whether a plan could combine the node with some that come later.
  bool has_partners(NodeId node) const { return partnered_.contains(node); }
  // How many members would fit at best. Nothing if no pod could go.
  std::optional<int64_t> most_members() const { return most_members_; }
  // How many would not fit even if all holds ended too.
  int64_t short_by() const { return short_by_; }

 private:
  // A pod that the screen lets through.
  struct Suspect {
    const TrackedPod* pod;
    Standings::Job job;
    Standings::Rank rank;
    double work;
    double least_work;  // With the pods that must go along.
  };
  struct Totals {
    double gpus = 0;
    double work = 0;
  };
  struct Prospect {
    NodeId node = kNoNode;
    DomainId domain = kNoDomain;
    size_t role = 0;   // The first that could gain room there...
    int64_t gain = 0;  // ...and how much.
    int64_t gain_of_all = 0;
    Harm bound;  // For each member.
  };
  struct Batch {
    Harm bound;  // For a plan that needs any of its nodes.
    std::vector<NodeId> nodes;
  };

  void find_suspects();
  std::span<Suspect> suspects_on(NodeId node);
  Totals totals_of(const Group& gang);
  double most_own_gpus();
  std::vector<Prospect> find_prospects();
  int64_t most_in_one_place(std::span<const Prospect> by_node) const;
  std::pair<int64_t, int64_t> most_room(const NodeState& node, std::span<const Request> needs);
  Harm bound_on(NodeId node, std::span<const Request> needs, int64_t members);
  void add_helpers(std::vector<Prospect>& by_node);
  void add_place(DomainId place, std::span<const Prospect> prospects);

  const VictimSearch& search_;
  const Clearing& taker_;
  const VictimTerms& terms_;
  VictimScreen& screen_;
  const DomainTree& tree_;
  Standings standings_;
  std::vector<Suspect> suspects_;
  std::vector<size_t> first_suspects_;  // By node.
  absl::flat_hash_map<const Group*, Totals> gangs_;
  std::vector<size_t> roles_;  // Those that lack free room come first.
  std::optional<int64_t> most_members_;
  int64_t short_by_ = 0;
  std::vector<Batch> batches_;
  size_t next_ = 0;
  NodeSet partnered_;
};

}  // namespace platoon
