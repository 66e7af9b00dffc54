#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "scheduler/index/rules.h"
#include "scheduler/state/cluster.h"

namespace platoon {

struct NodeRating {
  int64_t score = 0;
  int room = 0;
  int room_by_object = 0;
};

// What a pod's rules make of its shape's ratings. A preference is scaled over the feasible nodes,
// so raw scores are kept, and all nodes are scaled anew only when the least or the most changes.
class Refinement {
 public:
  struct Rating {
    int64_t score = 0;
    int64_t preference = 0;  // The part of the score that comes from stated preferences.
    int room = 0;

    bool operator==(const Rating&) const = default;
  };

  explicit Refinement(Rules rules) : rules_(std::move(rules)), scales_(rules_.preferences.size()) {}

  const Rules& rules() const { return rules_; }
  const Rating& operator[](NodeId node) const { return ratings_[node]; }
  bool is_outdated() const { return epoch_ != rules_.epoch(); }

  // Replaces `nodes`, those that have changed, by those whose rating has.
  void update(const Cluster& cluster, std::span<const NodeRating> plain,
              std::vector<NodeId>& nodes);

 private:
  struct Scale {
    std::vector<std::optional<int64_t>> raw;  // By node.
    std::map<int64_t, int> counts;
    Preference::Range range;

    void set(NodeId node, std::optional<int64_t> value);
  };

  // Returns whether a range has changed.
  bool score(const Cluster& cluster, std::span<const NodeId> nodes);
  Rating total(NodeId node, const NodeRating& plain) const;

  Rules rules_;
  std::optional<uint64_t> epoch_;
  std::vector<Scale> scales_;  // By preference.
  std::vector<int> rooms_;
  std::vector<Rating> ratings_;
};

}  // namespace platoon
