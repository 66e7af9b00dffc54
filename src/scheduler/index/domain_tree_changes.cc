// How a tree follows the nodes that come, go or change their labels.

#include <algorithm>

#include "scheduler/index/domain_tree.h"

namespace platoon {

bool DomainTree::follow(const Cluster& cluster) {
  // Each change renumbers the domains behind it, so for many a new tree is quicker.
  constexpr size_t kMostChanges = 32;
  std::vector<NodeId> moved;
  cluster.for_each_change(version_, [&](NodeId id, bool object_changed) {
    if (object_changed && cluster.moved_at(id) > version_) moved.push_back(id);
  });
  if (moved.size() > kMostChanges) return false;
  version_ = cluster.layout_version();
  node_domains_.resize(cluster.id_limit(), kNoDomain);
  name_ranks_.resize(cluster.id_limit());
  ancestors_.resize(cluster.id_limit() * keys_.size(), kNoDomain);
  // All go first, since an insertion reads the labels of its neighbours.
  for (const NodeId node : moved) {
    if (domain_of(node) != kNoDomain) remove(node);
  }
  for (const NodeId node : moved) {
    if (cluster.exists(node) && !insert(node, cluster)) return false;
  }
  cluster.work().add(std::ssize(moved) * size() / 8);
  return std::ranges::all_of(inferred_, [&](const Inferred& inferred) {
    return inferred.split_by.empty() || is_still_split(inferred, cluster);
  });
}

void DomainTree::remove(NodeId node) {
  // The domains that hold nothing else go with it.
  DomainId first = domain_of(node);
  const DomainId end = first + 1;
  while (first > 1 && domains_[first].parent == first - 1 && domains_[first - 1].end == end)
    --first;
  const DomainId parent = domains_[first].parent;
  take_apart(parent);
  free_vertices_.push_back(domains_[first].vertex);
  node_domains_[node] = kNoDomain;
  std::fill_n(ancestors_.begin() + static_cast<ptrdiff_t>(node * keys_.size()), keys_.size(),
              kNoDomain);
  domains_.erase(domains_.begin() + first, domains_.begin() + end);
  renumber(parent, first, first - end);
  put_together(parent);
  by_name_.erase(by_name_.begin() + name_ranks_[node]);
  rank_names(name_ranks_[node]);
}

// False if the node spreads a value of an inferred level over two domains.
bool DomainTree::insert(NodeId node, const Cluster& cluster) {
  const auto name_of = [&](NodeId id) { return std::string_view(cluster.state(id).node().name); };
  const Path path = path_of(node, cluster);
  const auto comes_before = [&](DomainId other) {
    const NodeId first = first_node(other);
    return std::pair(path_of(first, cluster), name_of(first)) < std::pair(path, name_of(node));
  };
  const auto holds = [&](DomainId id) {
    return domains_[id].node == kNoNode &&
           std::equal(path.begin(), path.begin() + domains_[id].level,
                      path_of(first_node(id), cluster).begin());
  };
  DomainId parent = kWholeCluster;
  DomainId place = kNoDomain;
  while (place == kNoDomain) {
    std::vector<DomainId> children;
    for_each_child(parent, [&](DomainId child) { children.push_back(child); });
    const auto next = std::ranges::partition_point(children, comes_before);
    if (next != children.begin() && holds(*std::prev(next))) {
      parent = *std::prev(next);
    } else if (next != children.end() && holds(*next)) {
      parent = *next;
    } else {
      place = next == children.end() ? domains_[parent].end : *next;
    }
  }

  std::vector<Domain> chain;
  LevelSet labelled = domains_[parent].labelled;
  for (int level = domains_[parent].level + 1; level <= node_level(); ++level) {
    if (level < node_level() && path[level - 1].empty()) continue;
    if (level < node_level() && is_taken(level, path[level - 1], cluster)) return false;
    labelled |= level_bit(level);
    const auto above = static_cast<DomainId>(chain.empty() ? parent : place + chain.size() - 1);
    chain.push_back({.parent = above, .level = level, .labelled = labelled});
  }
  const auto end = static_cast<DomainId>(place + chain.size());
  for (Domain& domain : chain) domain.end = end;
  chain.back().node = node;
  take_apart(parent);
  chain.back().vertex = add_vertex({.node = node});
  renumber(parent, place, end - place);
  domains_.insert(domains_.begin() + place, chain.begin(), chain.end());
  node_domains_[node] = end - 1;
  const DomainId lowest = domains_[end - 1].parent;
  for (DomainId id = lowest; id != kWholeCluster; id = domains_[id].parent)
    ancestors_[node * keys_.size() + domains_[id].level - 1] = id;
  put_together(lowest);

  const auto rank =
      std::ranges::lower_bound(by_name_, name_of(node), {}, name_of) - by_name_.begin();
  by_name_.insert(by_name_.begin() + rank, node);
  rank_names(rank);
  return true;
}

bool DomainTree::is_taken(int level, std::string_view value, const Cluster& cluster) const {
  const std::string& key = keys_[level - 1];
  if (std::ranges::count(inferred_, key, &Inferred::key) == 0) return false;
  for (DomainId id = 0; id < size(); ++id) {
    if (domains_[id].level == level && cluster.domain_name(first_node(id), key) == value)
      return true;
  }
  return false;
}

// It may miss a split, which only costs a new tree.
bool DomainTree::is_still_split(const Inferred& inferred, const Cluster& cluster) const {
  const int level = level_of(inferred.key);
  for (DomainId id = 0; id < size(); ++id) {
    if (domains_[id].level == level &&
        cluster.domain_name(first_node(id), inferred.split_by) !=
            cluster.domain_name(domains_[domains_[id].end - 1].node, inferred.split_by))
      return true;
  }
  return false;
}

NodeId DomainTree::first_node(DomainId id) const {
  while (domains_[id].node == kNoNode) ++id;
  return domains_[id].node;
}

// For the domains from index `first` on, which move by `shift`. That wraps around for a removal.
void DomainTree::renumber(DomainId parent, DomainId first, DomainId shift) {
  const auto move = [&](DomainId& id) { id += id >= first && id != kNoDomain ? shift : 0; };
  for (DomainId id = parent; id != kNoDomain; id = domains_[id].parent) domains_[id].end += shift;
  for (Domain& domain : std::span(domains_).subspan(first)) {
    move(domain.parent);
    domain.end += shift;
  }
  std::ranges::for_each(node_domains_, move);
  std::ranges::for_each(ancestors_, move);
}

// Frees the vertices that join the children of the domain and of its ancestors.
void DomainTree::take_apart(DomainId id) {
  if (id != kWholeCluster) take_apart(domains_[id].parent);
  const VertexId top = domains_[id].vertex;
  std::vector<VertexId> joints = {top};
  for_each_child(id, [&](DomainId child) {
    vertices_[domains_[child].vertex].parent = kNoVertex;
    if (domains_[child].vertex == top) joints.clear();
  });
  while (!joints.empty()) {
    const Vertex& joint = vertices_[free_vertices_.emplace_back(joints.back())];
    joints.pop_back();
    for (const VertexId half : {joint.left, joint.right}) {
      if (half != kNoVertex && vertices_[half].parent != kNoVertex) joints.push_back(half);
    }
  }
}

void DomainTree::put_together(DomainId id) {
  for (; id != kNoDomain; id = domains_[id].parent) join_children(id);
}

}  // namespace platoon
