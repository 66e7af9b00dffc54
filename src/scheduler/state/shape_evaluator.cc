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

Labels only(const Labels& all, const std::vector<std::string>& keys) {
  std::vector<Labels::Entry> entries;
  for (const std::string& key : keys) {
    if (const auto value = all.find(key)) entries.emplace_back(key, *value);
  }
  return Labels(std::move(entries));
}

}  // namespace

ShapeEvaluator::ShapeEvaluator(Shape shape, const Profile& profile,
                               std::shared_ptr<const AdmittedNodes> admitted)
    : shape_(std::move(shape)), profile_(&profile), admitted_(std::move(admitted)) {
  for (const Request& request : shape_.requests) {
    if (request.amount > 0 && !is_ignored(request.name, profile)) needs_.push_back(request);
  }
  needs_.push_back({ResourceId::kPods, std::string(kPods), 1});
  for (const FilterPlugin* filter : profile.filters) {
    if (filter->filter_depends_on() == DependsOn::kNodePods) pod_filters_.push_back(filter);
  }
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

int ShapeEvaluator::room(const NodeState& node) const {
  int room = room_by_resources(node);
  if (room == 0 || !admitted_->contains(node.id())) return 0;
  for (const FilterPlugin* filter : pod_filters_) {
    if (room == 0) break;
    room = std::clamp(filter->filter(shape_, node).pods, 0, room);
  }
  return room;
}

int64_t ShapeEvaluator::score(const NodeState& node) const {
  int64_t sum = 0;
  for (const WeightedScore& score : profile_->scores) {
    sum += weighted(score.plugin->score(shape_, node), score.weight);
  }
  return sum;
}

std::string ShapeEvaluator::rejection(const NodeState& node) const {
  for (const FilterPlugin* filter : pod_filters_) {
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
  admission_reads_requests_ = std::ranges::any_of(profile.filters, [](const FilterPlugin* filter) {
    return filter->filter_depends_on() == DependsOn::kNodeObject && filter->reads_requests();
  });
}

std::shared_ptr<const ShapeEvaluator> EvaluatorPool::evaluator_for(
    const Pod& pod, const std::vector<std::string>& avoided) {
  Labels labels = only(pod.labels, label_keys_);
  Labels annotations = only(pod.annotations, annotation_keys_);
  const auto found = evaluators_.find(Key{pod.demand, labels, annotations, avoided});
  if (found != evaluators_.end()) return *found;

  if (evaluators_.size() >= sweep_at_) sweep();
  Shape shape{pod.demand, std::move(labels), std::move(annotations)};
  for (const Resource& request : pod.demand.requests)
    shape.requests.push_back({cluster_->resource_id(request.name), request.name, request.amount});
  shape.gpu_amount = cluster_->gpus_of(pod);
  shape.gpus = shape.gpu_amount.ceil();
  std::shared_ptr<const AdmittedNodes> admitted = admitted_for(shape, avoided);
  return *evaluators_
              .insert(std::make_shared<const ShapeEvaluator>(std::move(shape), *profile_,
                                                             std::move(admitted)))
              .first;
}

std::shared_ptr<const AdmittedNodes> EvaluatorPool::admitted_for(
    Shape shape, const std::vector<std::string>& avoided) {
  if (!admission_reads_requests_) {
    Demand& demand = shape.demand;
    demand.requests = {};
    demand.container_gpus = {};
    demand.aligned = {};
    demand.scored_cpu_millis = demand.scored_memory_bytes = demand.init_gpus = 0;
    shape = {std::move(demand), std::move(shape.labels), std::move(shape.annotations)};
  }
  const auto found = admitted_.find(Key{shape.demand, shape.labels, shape.annotations, avoided});
  if (found != admitted_.end()) return *found;
  return *admitted_
              .insert(std::make_shared<const AdmittedNodes>(*cluster_, std::move(shape), *profile_,
                                                            avoided))
              .first;
}

void EvaluatorPool::sweep() {
  const auto is_dead = [&](const auto& one) {
    const auto is_known = [&](const Request& request) { return cluster_->knows(request); };
    return one.use_count() == 1 || !std::ranges::all_of(one->shape().requests, is_known);
  };
  std::erase_if(evaluators_, is_dead);
  std::erase_if(admitted_, is_dead);
  sweep_at_ = 2 * evaluators_.size() + 64;
}

}  // namespace platoon
