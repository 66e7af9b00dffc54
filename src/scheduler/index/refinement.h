#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/index/rules.h"
#include "scheduler/index/sparse_array.h"
#include "scheduler/state/cluster.h"

namespace platoon {

// All is 0 for a node without room.
struct NodeRating {
  int64_t score = 0;
  int room = 0;

  bool operator==(const NodeRating&) const = default;
};

// What a pod's rules make of its shape's ratings. A preference is scaled over the feasible nodes,
// so raw scores are kept, and all nodes are scaled anew only when the least or the most changes.
// A rule may be slow to answer, so nodes can be left unasked for a time. They then have no room.
class Refinement {
 public:
  using Plain = SparseArray<NodeRating>;

  struct Rating {
    int64_t score = 0;
    int64_t preference = 0;  // The part of the score that comes from stated preferences.
    int room = 0;

    bool operator==(const Rating&) const = default;
  };

  // What to do when the search under way has used up its slice.
  enum class Pace { kGoOn, kYield };

  explicit Refinement(Rules rules) : rules_(std::move(rules)), scales_(rules_.preferences.size()) {}

  const Rules& rules() const { return rules_; }
  const Rating& operator[](NodeId node) const { return ratings_[node]; }
  bool is_outdated() const { return epoch_ != rules_.epoch(); }
  bool has_unasked_nodes() const { return !unasked_.empty(); }
  // Whether a node may have room that the ratings do not show.
  bool is_in_doubt() const { return has_unasked_nodes() || doubted_ > 0; }
  size_t bytes() const;

  // Replaces `nodes`, those that have changed, by those whose rating has. With a pace it also takes
  // up the unasked nodes. Returns false if it has yielded.
  bool update(const Cluster& cluster, const Plain& plain, std::vector<NodeId>& nodes,
              std::optional<Pace> pace);

 private:
  static constexpr int kInDoubt = -1;

  struct Scale {
    SparseArray<std::optional<int64_t>> raw;  // By node.
    std::map<int64_t, int> counts;
    Preference::Range range;

    void set(NodeId node, std::optional<int64_t> value, size_t limit);
  };

  void ask(const Cluster& cluster, NodeId node, int plain_room);
  bool survey(const Cluster& cluster);
  bool take_new_range();
  Rating total(NodeId node, const NodeRating& plain) const;

  Rules rules_;
  std::optional<uint64_t> epoch_;
  std::vector<Scale> scales_;  // By preference.
  SparseArray<int> rooms_;     // Or kInDoubt.
  SparseArray<Rating> ratings_;
  std::vector<NodeId> unasked_;
  int doubted_ = 0;
};

}  // namespace platoon
