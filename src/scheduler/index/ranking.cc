#include "scheduler/index/ranking.h"

#include <algorithm>
#include <utility>

namespace platoon {

Ranking::Ranking(const Cluster& cluster, ResourceTable& resources,
                 std::shared_ptr<const ShapeEvaluator> evaluator, Rules rules)
    : cluster_(&cluster),
      resources_(&resources),
      evaluator_(std::move(evaluator)),
      hosts_(rules.only_hosts()) {
  if (!rules.empty()) refined_.emplace(std::move(rules));
}

void Ranking::start_from(const Ranking& plain) {
  version_ = plain.version_;
  ratings_ = plain.ratings_;
}

size_t Ranking::bytes() const {
  return sizeof(Ranking) + ratings_.bytes() + summaries_.bytes() +
         changed_.capacity() * sizeof(NodeId) + (refined_ ? refined_->bytes() : 0);
}

const Rules& Ranking::rules() const {
  static const Rules none;
  return refined_ ? refined_->rules() : none;
}

int Ranking::room_now(NodeId node) const {
  const NodeState& state = cluster_->state(node);
  return refined_ ? rules().narrow(evaluator_->room(state), state) : evaluator_->room(state);
}

std::string Ranking::rejection(NodeId node) const {
  const std::string own = evaluator_->rejection(cluster_->state(node));
  return own.empty() ? rules().rejection(cluster_->state(node)) : own;
}

std::vector<NodeId> Ranking::nodes_with_room(DomainId id) const {
  std::vector<NodeId> nodes;
  for (const DomainId end = (*tree_)[id].end; id != end;) {
    const Domain& domain = (*tree_)[id];
    const bool has_room = room(id) > 0;
    if (has_room && domain.node != kNoNode) nodes.push_back(domain.node);
    id = has_room ? id + 1 : domain.end;
  }
  cluster_->work().add(std::ssize(nodes) / 4);
  return nodes;
}

int64_t Ranking::preference(DomainId id) const {
  return refined_ && room(id) > 0 ? (*refined_)[summary(id).best].preference : 0;
}

std::vector<NodeId> Ranking::most_preferred(std::vector<NodeId> nodes) const {
  if (!refined_) return {};
  int64_t most = 0;
  for (const NodeId node : nodes) most = std::max(most, (*refined_)[node].preference);
  std::erase_if(nodes, [&](NodeId node) { return (*refined_)[node].preference < most; });
  return nodes;
}

void Ranking::restrict_to(std::span<const NodeId> nodes) {
  if (!allowed_) unrestricted_ = std::exchange(summaries_, {});
  allowed_.emplace(nodes.begin(), nodes.end());
  std::ranges::sort(*allowed_);
  summarize_all();
}

void Ranking::lift_restriction() {
  if (!allowed_) return;
  allowed_.reset();
  if (!unrestricted_) return summarize_all();
  summaries_ = *std::exchange(unrestricted_, std::nullopt);
}

bool Ranking::open(const DomainTree& tree, Refinement::Pace pace) {
  tree_ = &tree;
  const bool is_same_tree = tree_serial_ == tree.serial();
  if (is_same_tree && version_ == cluster_->version() && !has_unasked_nodes() &&
      !(refined_ && refined_->is_outdated()))
    return true;
  const bool is_done = rate_changed_nodes(pace);
  if (is_same_tree) {
    summarize_below(tree[kWholeCluster].vertex, tree_version_);
    summarize_changes();
  } else {
    summarize_all();
  }
  tree_serial_ = tree.serial();
  tree_version_ = tree.version();
  return is_done;
}

void Ranking::update() {
  if (version_ == cluster_->version() && !(refined_ && refined_->is_outdated())) return;
  rate_changed_nodes(std::nullopt);
  summarize_changes();
}

bool Ranking::rate_changed_nodes(std::optional<Refinement::Pace> pace) {
  changed_.clear();
  if (is_pinned()) {
    const std::span<const NodeId> admitted =
        hosts_ ? std::span<const NodeId>() : evaluator_->admitted().nodes();
    const std::vector<NodeId> nodes =
        hosts_ ? cluster_->nodes_called(*hosts_) : std::vector(admitted.begin(), admitted.end());
    for (const NodeId id : pinned_nodes()) {
      if (std::ranges::binary_search(nodes, id)) continue;
      ratings_.set(id, {}, cluster_->id_limit());
      changed_.push_back(id);
    }
    for (const NodeId id : nodes) {
      if (cluster_->changed_at(id) > version_) rate(id);
    }
  } else if (version_ == 0) {
    for (const NodeId id : resources_->nodes_with_room(*evaluator_)) rate(id);
  } else {
    cluster_->for_each_change(version_, [&](NodeId id, bool /*object_changed*/) { rate(id); });
  }
  version_ = cluster_->version();
  return !refined_ || refined_->update(*cluster_, ratings_, changed_, pace);
}

void Ranking::rate(NodeId id) {
  const NodeState& node = cluster_->state(id);
  const int room = evaluator_->room(node);
  const NodeRating rating{room > 0 ? evaluator_->score(node) : 0, room};
  cluster_->work().add(room > 0 ? 5 : 1);
  const bool is_same = rating == ratings_[id];
  if (!is_same) ratings_.set(id, rating, cluster_->id_limit());
  if (!is_same || (refined_ && room > 0)) changed_.push_back(id);
}

void Ranking::summarize(VertexId id) {
  const Vertex& vertex = tree_->vertices()[id];
  Summary summary;
  if (const NodeId node = vertex.node; node != kNoNode) {
    NodeRating rating = ratings_[node];
    if (refined_) rating = {(*refined_)[node].score, (*refined_)[node].room};
    if (rating.room > 0 && (!allowed_ || std::ranges::binary_search(*allowed_, node)))
      summary = {rating.room, rating.score, rating.room, node};
  } else if (vertex.left != kNoVertex) {
    const Summary& left = summaries_[vertex.left];
    const Summary& right = summaries_[vertex.right];
    const bool is_right = vertex.joins_peers
                              ? right.room > 0 && (left.room == 0 || right.score > left.score)
                              : above(right, left);
    const Summary& winner = is_right ? right : left;
    summary = {left.room + right.room, winner.score, std::max(left.largest, right.largest),
               winner.best};
  }
  summaries_.set(id, summary, tree_->vertices().size());
}

void Ranking::summarize_paths(std::span<const NodeId> nodes) {
  cluster_->work().add(5 * std::ssize(nodes));
  for (const NodeId node : nodes) {
    const DomainId domain = tree_->domain_of(node);
    if (domain == kNoDomain) continue;
    for (VertexId id = (*tree_)[domain].vertex; id != kNoVertex; id = tree_->vertices()[id].parent)
      summarize(id);
  }
}

void Ranking::summarize_below(VertexId id, Cluster::Version made_after) {
  const Vertex& vertex = tree_->vertices()[id];
  if (vertex.made <= made_after) return;
  if (vertex.left != kNoVertex) {
    summarize_below(vertex.left, made_after);
    summarize_below(vertex.right, made_after);
  }
  summarize(id);
}

void Ranking::summarize_changes() {
  if (!changed_.empty()) unrestricted_.reset();
  if (changed_.size() * 8 > cluster_->id_limit()) return summarize_all();
  summarize_paths(changed_);
}

void Ranking::summarize_all() {
  const bool is_sparse =
      allowed_ ? allowed_->size() * 8 <= cluster_->id_limit() : !ratings_.is_dense();
  if (is_sparse) {
    summaries_ = {};
    return summarize_paths(allowed_ ? *allowed_ : ratings_.indexes());
  }
  cluster_->work().add(std::ssize(tree_->vertices()) / 3);
  summaries_.make_dense(tree_->vertices().size());
  summarize_below((*tree_)[kWholeCluster].vertex, 0);
}

bool Ranking::above(const Summary& a, const Summary& b) const {
  if (a.best == kNoNode || b.best == kNoNode) return a.best != kNoNode;
  if (a.score != b.score) return a.score > b.score;
  for (int level = tree_->node_level() - 1; level > 0; --level) {
    const DomainId around_a = tree_->ancestor(a.best, level);
    const DomainId around_b = tree_->ancestor(b.best, level);
    if (around_a == around_b) continue;
    // A node outside all domains is the tightest: using it breaks up none.
    const int64_t room_a = around_a == kNoDomain ? 0 : room(around_a);
    const int64_t room_b = around_b == kNoDomain ? 0 : room(around_b);
    if (room_a != room_b) return room_a < room_b;
  }
  return tree_->name_rank(a.best) < tree_->name_rank(b.best);
}

std::vector<int> Ranking::largest_rooms(DomainId id, int64_t enough, int step) const {
  std::vector<int> rooms;
  std::vector<std::pair<int, VertexId>> heap = {{largest_room(id), (*tree_)[id].vertex}};
  while (enough > 0 && !heap.empty() && heap.front().first >= step) {
    std::ranges::pop_heap(heap);
    auto [largest, at] = heap.back();
    heap.pop_back();
    while (tree_->vertices()[at].node == kNoNode) {
      const Vertex& vertex = tree_->vertices()[at];
      const bool goes_left = summaries_[vertex.left].largest == largest;
      const VertexId other = goes_left ? vertex.right : vertex.left;
      heap.emplace_back(summaries_[other].largest, other);
      std::ranges::push_heap(heap);
      at = goes_left ? vertex.left : vertex.right;
    }
    rooms.push_back(largest - largest % step);
    enough -= rooms.back();
  }
  return rooms;
}

Ranking::Cursor::Cursor(const Ranking& ranking, DomainId id)
    : ranking_(&ranking), heap_{ranking.tree()[id].vertex} {}

DomainId Ranking::Cursor::next(int room) {
  const SparseArray<Summary>& summaries = ranking_->summaries_;
  const auto below = [&](VertexId a, VertexId b) {
    return ranking_->above(summaries[b], summaries[a]);
  };
  while (!heap_.empty()) {
    std::ranges::pop_heap(heap_, below);
    VertexId at = heap_.back();
    heap_.pop_back();
    while (summaries[at].largest >= room) {
      const Vertex& vertex = ranking_->tree().vertices()[at];
      if (vertex.node != kNoNode) return ranking_->tree().domain_of(vertex.node);
      const bool goes_left = summaries[vertex.left].best == summaries[at].best;
      const VertexId other = goes_left ? vertex.right : vertex.left;
      if (summaries[other].largest >= room) {
        heap_.push_back(other);
        std::ranges::push_heap(heap_, below);
      }
      at = goes_left ? vertex.left : vertex.right;
    }
  }
  return kNoDomain;
}

}  // namespace platoon
