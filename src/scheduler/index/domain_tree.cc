#include "scheduler/index/domain_tree.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "model/check.h"

namespace platoon {

struct DomainTree::Row {
  std::vector<std::string_view> path;
  NodeId node;
  uint32_t name_rank;
};

DomainTree::DomainTree(const Cluster& cluster, const Levels& levels) {
  PLATOON_CHECK(levels.keys.size() + levels.unordered_keys.size() <= 60);
  for (const std::string& key : levels.keys) {
    if (level_of(key) < 0) keys_.push_back(key);
  }
  std::vector<std::pair<std::string_view, NodeId>> nodes;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (cluster.exists(id)) nodes.emplace_back(cluster.state(id).node().name, id);
  }
  std::sort(nodes.begin(), nodes.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Row> rows;
  rows.reserve(nodes.size());
  for (const auto& [name, id] : nodes) {
    Row row{{}, id, static_cast<uint32_t>(rows.size())};
    row.path.reserve(keys_.size());
    for (const std::string& key : keys_) row.path.push_back(cluster.domain_name(id, key));
    rows.push_back(std::move(row));
  }
  for (const std::string& key : levels.unordered_keys) {
    if (level_of(key) < 0) insert_level(key, rows, cluster);
  }
  std::ranges::stable_sort(rows, {}, &Row::path);

  node_domains_.assign(cluster.id_limit(), kNoDomain);
  ancestors_.assign(cluster.id_limit() * keys_.size(), kNoDomain);
  domains_.push_back({.labelled = level_bit(0)});
  add_children(kWholeCluster, 1, rows);
  close(kWholeCluster);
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
      domain.name_rank = row.name_rank;
      domain.end = id + 1;
      domain.vertex = static_cast<VertexId>(vertices_.size());
      vertices_.push_back({.leaf = id});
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
    domains_[parent].holds_only_nodes = false;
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
  std::vector<VertexId> children;
  for_each_child(id, [&](DomainId child) { children.push_back(domains_[child].vertex); });
  domains_[id].vertex = join(children, domains_[id].holds_only_nodes);
}

VertexId DomainTree::join(std::span<const VertexId> children, bool are_peers) {
  if (children.size() == 1) return children.front();
  Vertex vertex{.joins_peers = are_peers};
  if (!children.empty()) {
    vertex.left = join(children.first(children.size() / 2), are_peers);
    vertex.right = join(children.subspan(children.size() / 2), are_peers);
    vertices_[vertex.left].parent = vertices_[vertex.right].parent =
        static_cast<VertexId>(vertices_.size());
  }
  vertices_.push_back(vertex);
  return static_cast<VertexId>(vertices_.size() - 1);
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
