#include "scheduler/index/domain_tree.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "model/check.h"

namespace platoon {

struct DomainTree::Row {
  Path path;
  NodeId node;
};

DomainTree::DomainTree(const Cluster& cluster, Levels levels, uint64_t serial)
    : levels_(std::move(levels)), serial_(serial), version_(cluster.layout_version()) {
  PLATOON_CHECK(levels_.keys.size() + levels_.unordered_keys.size() <= 60);
  for (const std::string& key : levels_.keys) {
    if (level_of(key) < 0) keys_.push_back(key);
  }
  std::vector<std::pair<std::string_view, NodeId>> nodes;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (cluster.exists(id)) nodes.emplace_back(cluster.state(id).node().name, id);
  }
  std::sort(nodes.begin(), nodes.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  cluster.work().add(20 * std::ssize(nodes));
  std::vector<Row> rows;
  rows.reserve(nodes.size());
  for (const auto& [name, id] : nodes) {
    by_name_.push_back(id);
    rows.push_back({path_of(id, cluster), id});
  }
  name_ranks_.resize(cluster.id_limit());
  rank_names(0);
  for (const std::string& key : levels_.unordered_keys) {
    if (level_of(key) < 0) insert_level(key, rows, cluster);
  }
  std::ranges::stable_sort(rows, {}, &Row::path);

  node_domains_.assign(cluster.id_limit(), kNoDomain);
  ancestors_.assign(cluster.id_limit() * keys_.size(), kNoDomain);
  domains_.push_back({.labelled = level_bit(0)});
  add_children(kWholeCluster, 1, rows);
  close(kWholeCluster);
}

DomainTree::Path DomainTree::path_of(NodeId node, const Cluster& cluster) const {
  Path path;
  path.reserve(keys_.size());
  for (const std::string& key : keys_) path.push_back(cluster.domain_name(node, key));
  return path;
}

void DomainTree::rank_names(size_t first) {
  for (size_t rank = first; rank < by_name_.size(); ++rank)
    name_ranks_[by_name_[rank]] = static_cast<uint32_t>(rank);
}

// The key goes below the last level that splits none of its values, so that its domains are
// exactly its values.
void DomainTree::insert_level(const std::string& key, std::vector<Row>& rows,
                              const Cluster& cluster) {
  auto depth = static_cast<ptrdiff_t>(keys_.size());
  std::map<std::string_view, const Row*> first_with;
  for (const Row& row : rows) {
    const std::string_view value = cluster.domain_name(row.node, key);
    if (value.empty()) continue;
    const Row* first = first_with.try_emplace(value, &row).first->second;
    depth = std::min(depth, std::ranges::mismatch(row.path, first->path).in1 - row.path.begin());
  }
  inferred_.push_back({key, depth < std::ssize(keys_) ? keys_[depth] : ""});
  keys_.insert(keys_.begin() + depth, key);
  for (Row& row : rows) {
    row.path.insert(row.path.begin() + depth, cluster.domain_name(row.node, key));
  }
}

void DomainTree::add_children(DomainId parent, int level, std::span<const Row> rows) {
  if (level == node_level()) {
    for (const Row& row : rows) {
      const DomainId id = open(parent, level);
      Domain& domain = domains_[id];
      domain.node = row.node;
      domain.end = id + 1;
      domain.vertex = add_vertex({.node = row.node});
      node_domains_[row.node] = id;
    }
    return;
  }
  while (!rows.empty()) {
    const std::string_view value = rows.front().path[level - 1];
    const auto end =
        std::ranges::find_if(rows, [&](const Row& row) { return row.path[level - 1] != value; });
    const std::span<const Row> run(rows.begin(), end);
    rows = rows.subspan(run.size());
    if (value.empty()) {
      add_children(parent, level + 1, run);
      continue;
    }
    const DomainId id = open(parent, level);
    for (const Row& row : run) ancestors_[row.node * keys_.size() + level - 1] = id;
    add_children(id, level + 1, run);
    close(id);
  }
}

DomainId DomainTree::open(DomainId parent, int level) {
  const LevelSet labelled = domains_[parent].labelled | level_bit(level);
  domains_.push_back({.parent = parent, .level = level, .labelled = labelled});
  return size() - 1;
}

void DomainTree::close(DomainId id) {
  domains_[id].end = size();
  join_children(id);
}

void DomainTree::join_children(DomainId id) {
  Domain& domain = domains_[id];
  std::vector<VertexId> children;
  domain.holds_only_nodes = true;
  for_each_child(id, [&](DomainId child) {
    children.push_back(domains_[child].vertex);
    if (domains_[child].node == kNoNode) domain.holds_only_nodes = false;
  });
  domain.vertex = join(children, domain.holds_only_nodes);
}

VertexId DomainTree::join(std::span<const VertexId> children, bool are_peers) {
  if (children.empty()) return add_vertex({});
  if (children.size() == 1) return children.front();
  const VertexId left = join(children.first(children.size() / 2), are_peers);
  const VertexId right = join(children.subspan(children.size() / 2), are_peers);
  const VertexId id = add_vertex({.left = left, .right = right, .joins_peers = are_peers});
  vertices_[left].parent = vertices_[right].parent = id;
  return id;
}

VertexId DomainTree::add_vertex(Vertex vertex) {
  vertex.made = version_;
  if (free_vertices_.empty()) {
    vertices_.push_back(vertex);
    return static_cast<VertexId>(vertices_.size() - 1);
  }
  const VertexId id = free_vertices_.back();
  free_vertices_.pop_back();
  vertices_[id] = vertex;
  return id;
}

int DomainTree::level_of(std::string_view key) const {
  if (key == kHostname) return node_level();
  const auto found = std::ranges::find(keys_, key);
  return found == keys_.end() ? -1 : static_cast<int>(found - keys_.begin()) + 1;
}

std::string_view DomainTree::key_of(int level) const {
  return level == node_level() ? kHostname : std::string_view(keys_[level - 1]);
}

DomainId DomainTree::common(DomainId a, DomainId b) const {
  while (!contains(a, b)) a = domains_[a].parent;
  return a;
}

}  // namespace platoon
