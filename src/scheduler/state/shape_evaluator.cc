#include "scheduler/state/shape_evaluator.h"

#include <algorithm>
#include <tuple>

namespace platoon {
namespace {

bool is_ignored(const std::string& resource, const Profile& profile) {
  if (!is_extended_resource(resource)) return false;
  const std::string group = resource.substr(0, resource.find('/'));
  return std::ranges::count(profile.ignored_resources, resource) > 0 ||
         std::ranges::count(profile.ignored_resource_groups, group) > 0;
}

int narrow_room(int room, std::span<const FilterPlugin* const> filters, const Shape& shape,
                const NodeState& node) {
  for (const FilterPlugin* filter : filters) {
    if (room == 0) break;
    room = std::clamp(filter->filter(shape, node).pods, 0, room);
  }
  return room;
}

Labels only(const Labels& all, const std::vector<std::string>& keys) {
  std::vector<Labels::Entry> entries;
  for (const std::string& key : keys) {
    if (const auto value = all.find(key)) entries.emplace_back(key, *value);
  }
  return Labels(std::move(entries));
}

}  // namespace

ShapeEvaluator::ShapeEvaluator(Shape shape, const Profile& profile,
                               std::vector<std::string> avoided)
    : shape_(std::move(shape)), profile_(&profile), avoided_(std::move(avoided)) {
  for (const Request& request : shape_.requests) {
    if (request.amount > 0 && !is_ignored(request.name, profile)) needs_.push_back(request);
  }
  needs_.push_back({ResourceId::kPods, std::string(kPods), 1});
  for (const FilterPlugin* filter : profile.filters) {
    const bool by_object = filter->filter_depends_on() == DependsOn::kNodeObject;
    (by_object ? object_filters_ : pod_filters_).push_back(filter);
  }
}

bool ShapeEvaluator::avoids(const NodeState& node) const {
  return std::ranges::binary_search(avoided_, node.node().name);
}

int ShapeEvaluator::room_by_object(const NodeState& node) const {
  return node.node().is_set_aside || avoids(node)
             ? 0
             : narrow_room(kMaxRoom, object_filters_, shape_, node);
}

int ShapeEvaluator::room_by_resources(const NodeState& node) const {
  int64_t room = kMaxRoom;
  for (const Request& need : needs_) {
    // The allocator decides on devices. The sum only serves to keep room for others.
    if (need.is_for_claimed_gpus() && !node.is_held(need.id)) continue;
    const int64_t free = node.free(need.id);
    if (free < need.amount) return 0;
    room = std::min(room, free / need.amount);
  }
  return static_cast<int>(room);
}

int ShapeEvaluator::room(const NodeState& node, int by_object) const {
  if (by_object == 0) return 0;
  return narrow_room(std::min(by_object, room_by_resources(node)), pod_filters_, shape_, node);
}

int64_t ShapeEvaluator::score(const NodeState& node) const {
  int64_t sum = 0;
  for (const WeightedScore& score : profile_->scores) {
    sum += weighted(score.plugin->score(shape_, node), score.weight);
  }
  return sum;
}

std::string ShapeEvaluator::rejection(const NodeState& node, DependsOn kind) const {
  if (kind == DependsOn::kNodeObject && node.node().is_set_aside)
    return "node(s) were set aside for rejecting pods";
  if (kind == DependsOn::kNodeObject && avoids(node))
    return "node(s) were set aside for refusing the job's binds";
  for (const FilterPlugin* filter :
       kind == DependsOn::kNodeObject ? object_filters_ : pod_filters_) {
    if (filter->filter(shape_, node).pods <= 0) return filter->rejection(shape_, node);
  }
  return "";
}

bool EvaluatorPool::ByShape::less(const Key& a, const Key& b) {
  return std::tie(a.demand, a.labels, a.annotations, a.avoided) <
         std::tie(b.demand, b.labels, b.annotations, b.avoided);
}

EvaluatorPool::EvaluatorPool(Cluster& cluster, const Profile& profile)
    : cluster_(&cluster), profile_(&profile) {
  for (const auto& plugin : profile.plugins) {
    std::ranges::copy(plugin->pod_labels(), std::back_inserter(label_keys_));
    std::ranges::copy(plugin->pod_annotations(), std::back_inserter(annotation_keys_));
  }
}

std::shared_ptr<const ShapeEvaluator> EvaluatorPool::evaluator_for(
    const Pod& pod, const std::vector<std::string>& avoided) {
  Labels labels = only(pod.labels, label_keys_);
  Labels annotations = only(pod.annotations, annotation_keys_);
  const auto found = evaluators_.find(Key{pod.demand, labels, annotations, avoided});
  if (found != evaluators_.end()) return *found;

  if (evaluators_.size() >= sweep_at_) {
    std::erase_if(evaluators_, [](const auto& evaluator) { return evaluator.use_count() == 1; });
    sweep_at_ = 2 * evaluators_.size() + 64;
  }
  Shape shape{pod.demand, std::move(labels), std::move(annotations)};
  for (const Resource& request : pod.demand.requests)
    shape.requests.push_back({cluster_->resource_id(request.name), request.name, request.amount});
  shape.gpu_amount = cluster_->gpus_of(pod);
  shape.gpus = shape.gpu_amount.ceil();
  return *evaluators_
              .insert(std::make_shared<const ShapeEvaluator>(std::move(shape), *profile_, avoided))
              .first;
}

}  // namespace platoon
