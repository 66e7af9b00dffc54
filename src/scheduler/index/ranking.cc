#include "scheduler/index/ranking.h"

#include <algorithm>
#include <utility>

namespace platoon {

Ranking::Ranking(const Cluster& cluster, std::shared_ptr<const ShapeEvaluator> evaluator)
    : cluster_(&cluster), evaluator_(std::move(evaluator)) {}

Ranking::Ranking(Ranking plain, Rules rules) : Ranking(std::move(plain)) {
  refined_.emplace(std::move(rules));
  tree_.reset();  // The summaries are those without rules.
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
  const std::string own = evaluator_->rejection(cluster_->state(node), DependsOn::kNodePods);
  return own.empty() ? rules().rejection(cluster_->state(node)) : own;
}

std::vector<NodeId> Ranking::nodes_with_room(DomainId id) const {
  std::vector<NodeId> nodes;
  for (const DomainId end = (*tree_)[id].end;
       id<end; id = room(id)> 0 ? id + 1 : (*tree_)[id].end) {
    if (room(id) > 0 && (*tree_)[id].node != kNoNode) nodes.push_back((*tree_)[id].node);
  }
  return nodes;
}

int64_t Ranking::preference(DomainId id) const {
  return refined_ && room(id) > 0 ? (*refined_)[(*tree_)[best_node(id)].node].preference : 0;
}

std::vector<NodeId> Ranking::most_preferred(std::vector<NodeId> nodes) const {
  if (!refined_) return {};
  int64_t most = 0;
  for (const NodeId node : nodes) most = std::max(most, (*refined_)[node].preference);
  std::erase_if(nodes, [&](NodeId node) { return (*refined_)[node].preference < most; });
  return nodes;
}

void Ranking::restrict_to(std::span<const NodeId> nodes) {
  allowed_.assign(ratings_.size(), false);
  for (const NodeId node : nodes) allowed_[node] = true;
  summarize_all();
}

void Ranking::lift_restriction() {
  if (allowed_.empty()) return;
  allowed_.clear();
  summarize_all();
}

void Ranking::update(const std::shared_ptr<const DomainTree>& tree) {
  if (tree == tree_) return update();
  tree_ = tree;
  rate_changed_nodes();
  summarize_all();
}

void Ranking::update() {
  if (version_ == cluster_->version() && !(refined_ && refined_->is_outdated())) return;
  rate_changed_nodes();
  if (changed_.size() * 8 > ratings_.size()) return summarize_all();
  for (const NodeId node : changed_) {
    const DomainId domain = tree_->domain_of(node);
    if (domain == kNoDomain) continue;
    for (VertexId id = (*tree_)[domain].vertex; id != kNoVertex;
         id = tree_->vertices()[id].parent) {
      summarize(id);
    }
  }
}

void Ranking::rate_changed_nodes() {
  ratings_.resize(cluster_->id_limit());
  changed_.clear();
  cluster_->for_each_change(version_, [&](NodeId id, bool object_changed) {
    const NodeState& node = cluster_->state(id);
    NodeRating& rating = ratings_[id];
    if (object_changed) {
      rating.room_by_object = cluster_->exists(id) ? evaluator_->room_by_object(node) : 0;
    }
    const int room = evaluator_->room(node, rating.room_by_object);
    const int64_t score = room > 0 ? evaluator_->score(node) : 0;
    if (refined_ || room != rating.room || score != rating.score) changed_.push_back(id);
    rating.room = room;
    rating.score = score;
  });
  version_ = cluster_->version();
  if (refined_) refined_->update(*cluster_, ratings_, changed_);
}

void Ranking::summarize(VertexId id) {
  const Vertex& vertex = tree_->vertices()[id];
  if (vertex.leaf != kNoDomain) {
    const NodeId node = (*tree_)[vertex.leaf].node;
    int room = ratings_[node].room;
    int64_t score = ratings_[node].score;
    if (refined_) {
      room = allowed_.empty() || allowed_[node] ? (*refined_)[node].room : 0;
      score = (*refined_)[node].score;
    }
    summaries_[id] = {room, score, room, room > 0 ? vertex.leaf : kNoDomain};
  } else if (vertex.left != kNoVertex) {
    const Summary& left = summaries_[vertex.left];
    const Summary& right = summaries_[vertex.right];
    const bool is_right = vertex.joins_peers
                              ? right.room > 0 && (left.room == 0 || right.score > left.score)
                              : above(right, left);
    const Summary& winner = is_right ? right : left;
    summaries_[id] = {left.room + right.room, winner.score, std::max(left.largest, right.largest),
                      winner.best};
  }
}

void Ranking::summarize_all() {
  summaries_.assign(tree_->vertices().size(), {});
  for (VertexId id = 0; id < summaries_.size(); ++id) summarize(id);
}

bool Ranking::above(const Summary& a, const Summary& b) const {
  if (a.best == kNoDomain || b.best == kNoDomain) return a.best != kNoDomain;
  if (a.score != b.score) return a.score > b.score;
  const Domain& node_a = (*tree_)[a.best];
  const Domain& node_b = (*tree_)[b.best];
  for (int level = tree_->node_level() - 1; level > 0; --level) {
    const DomainId around_a = tree_->ancestor(node_a.node, level);
    const DomainId around_b = tree_->ancestor(node_b.node, level);
    if (around_a == around_b) continue;
    // A node outside all domains is the tightest: using it breaks up none.
    const int64_t room_a = around_a == kNoDomain ? 0 : room(around_a);
    const int64_t room_b = around_b == kNoDomain ? 0 : room(around_b);
    if (room_a != room_b) return room_a < room_b;
  }
  return node_a.name_rank < node_b.name_rank;
}

std::vector<int> Ranking::largest_rooms(DomainId id, int64_t enough, int step) const {
  std::vector<int> rooms;
  std::vector<std::pair<int, VertexId>> heap = {{largest_room(id), (*tree_)[id].vertex}};
  while (enough > 0 && !heap.empty() && heap.front().first >= step) {
    std::ranges::pop_heap(heap);
    auto [largest, at] = heap.back();
    heap.pop_back();
    while (tree_->vertices()[at].leaf == kNoDomain) {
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
  const std::vector<Summary>& summaries = ranking_->summaries_;
  const auto below = [&](VertexId a, VertexId b) {
    return ranking_->above(summaries[b], summaries[a]);
  };
  while (!heap_.empty()) {
    std::ranges::pop_heap(heap_, below);
    VertexId at = heap_.back();
    heap_.pop_back();
    while (summaries[at].largest >= room) {
      const Vertex& vertex = ranking_->tree().vertices()[at];
      if (vertex.leaf != kNoDomain) return vertex.leaf;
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
