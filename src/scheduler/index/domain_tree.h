#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/state/cluster.h"

namespace platoon {

// Domains are numbered depth first, so a domain's descendants follow it without a gap.
using DomainId = uint32_t;
using VertexId = uint32_t;
inline constexpr DomainId kWholeCluster = 0;
inline constexpr DomainId kNoDomain = std::numeric_limits<DomainId>::max();
inline constexpr VertexId kNoVertex = std::numeric_limits<VertexId>::max();

// Bit i stands for level i. Level 0 is the cluster, and the last level the node.
using LevelSet = uint64_t;
constexpr LevelSet level_bit(int level) { return LevelSet{1} << level; }

// The cluster, a block, a rack and so on, or a single node. A node that lacks the label of a level
// is in no domain of that level, so a domain's children may be more than one level down.
struct Domain {
  DomainId parent = kNoDomain;
  DomainId end = 0;  // One past its last descendant.
  int level = 0;
  LevelSet labelled = 0;  // Its own level and those of its ancestors.
  VertexId vertex = 0;
  NodeId node = kNoNode;  // Set for a node.
  bool holds_only_nodes = true;
};

// The domains as a binary tree, in which one change reaches the root in few steps even if a domain
// has thousands of children. A vertex keeps its id while no node below it comes or goes.
struct Vertex {
  VertexId parent = kNoVertex;
  VertexId left = kNoVertex;
  VertexId right = kNoVertex;
  NodeId node = kNoNode;      // Set for a leaf.
  Cluster::Version made = 0;  // The version of the tree that made it.
  // All its nodes are in the same domains, and those on the left come first by name.
  bool joins_peers = false;
};

// The nodes, arranged by their topology labels.
class DomainTree {
 public:
  // Keys of `levels` beyond the 60th are not accepted. `serial` tells it from all other trees.
  DomainTree(const Cluster& cluster, Levels levels, uint64_t serial);

  // Takes in the nodes that have come, gone or changed their labels, by making the vertices on
  // their paths anew. It is then equal to a new tree, unless it returns false and must be replaced.
  [[nodiscard]] bool follow(const Cluster& cluster);
  uint64_t serial() const { return serial_; }
  // The cluster's layout version that it shows.
  Cluster::Version version() const { return version_; }
  const Levels& levels() const { return levels_; }

  int node_level() const { return static_cast<int>(keys_.size()) + 1; }
  // -1 if `key` is no level.
  int level_of(std::string_view key) const;
  std::string_view key_of(int level) const;

  const Domain& operator[](DomainId id) const { return domains_[id]; }
  DomainId size() const { return static_cast<DomainId>(domains_.size()); }
  const std::vector<Vertex>& vertices() const { return vertices_; }

  // kNoDomain if the node does not exist.
  DomainId domain_of(NodeId node) const {
    return node < node_domains_.size() ? node_domains_[node] : kNoDomain;
  }
  // Its place among all nodes by name.
  uint32_t name_rank(NodeId node) const { return name_ranks_[node]; }
  // kNoDomain if the node lacks the label. `level` is above the node's.
  DomainId ancestor(NodeId node, int level) const {
    return ancestors_[node * keys_.size() + level - 1];
  }
  // The same for any level.
  DomainId domain_at(NodeId node, int level) const {
    if (level == node_level()) return domain_of(node);
    return level == 0 ? kWholeCluster : ancestor(node, level);
  }
  bool contains(DomainId outer, DomainId inner) const {
    return outer <= inner && inner < domains_[outer].end;
  }
  bool is_within(DomainId id, LevelSet levels) const {
    return (domains_[id].labelled & levels) == levels;
  }
  // The narrowest domain that holds both.
  DomainId common(DomainId a, DomainId b) const;

  template <class Visit>
  void for_each_child(DomainId id, Visit visit) const {
    for (DomainId child = id + 1; child < domains_[id].end; child = domains_[child].end) {
      visit(child);
    }
  }

 private:
  using Path = std::vector<std::string_view>;  // A node's domain at each level, or "".
  struct Row;
  // A level whose place was worked out from the nodes.
  struct Inferred {
    std::string key;
    std::string split_by;  // The level that it had to go above, if any.
  };

  // domain_tree.cc
  Path path_of(NodeId node, const Cluster& cluster) const;
  void insert_level(const std::string& key, std::vector<Row>& rows, const Cluster& cluster);
  void add_children(DomainId parent, int level, std::span<const Row> rows);
  DomainId open(DomainId parent, int level);
  void close(DomainId id);
  void join_children(DomainId id);
  VertexId join(std::span<const VertexId> children, bool are_peers);
  VertexId add_vertex(Vertex vertex);
  void rank_names(size_t first);

  // domain_tree_changes.cc
  void remove(NodeId node);
  bool insert(NodeId node, const Cluster& cluster);
  bool is_taken(int level, std::string_view value, const Cluster& cluster) const;
  bool is_still_split(const Inferred& inferred, const Cluster& cluster) const;
  NodeId first_node(DomainId id) const;
  void renumber(DomainId parent, DomainId first, DomainId shift);
  void take_apart(DomainId id);
  void put_together(DomainId id);

  Levels levels_;
  uint64_t serial_;
  Cluster::Version version_;
  std::vector<std::string> keys_;
  std::vector<Inferred> inferred_;
  std::vector<Domain> domains_;
  std::vector<Vertex> vertices_;
  std::vector<VertexId> free_vertices_;
  std::vector<NodeId> by_name_;
  // These three are by node.
  std::vector<uint32_t> name_ranks_;
  std::vector<DomainId> node_domains_;
  std::vector<DomainId> ancestors_;
};

}  // namespace platoon
