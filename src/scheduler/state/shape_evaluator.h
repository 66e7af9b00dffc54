#pragma once

#include <memory>
#include <set>
#include <span>
#include <vector>

#include "scheduler/profile.h"
#include "scheduler/shape.h"
#include "scheduler/state/admitted_nodes.h"

namespace platoon {

// More pods than any node takes, and few enough that sums over a cluster cannot overflow.
inline constexpr int kMaxRoom = 1 << 20;

// Runs the filters and scores of a profile for one shape. "Room" is how many more such pods fit.
class ShapeEvaluator {
 public:
  ShapeEvaluator(Shape shape, const Profile& profile,
                 std::shared_ptr<const AdmittedNodes> admitted);

  const Shape& shape() const { return shape_; }
  const Profile& profile() const { return *profile_; }
  const AdmittedNodes& admitted() const { return *admitted_; }
  const std::vector<std::string>& avoided() const { return admitted_->avoided(); }
  // The requests that must fit, with one unit of "pods".
  std::span<const Request> needs() const { return needs_; }

  int room(const NodeState& node) const;
  int room_by_resources(const NodeState& node) const;
  int64_t score(const NodeState& node) const;
  // The words of the first filter about the node's pods that says no; empty if none does.
  std::string rejection(const NodeState& node) const;

 private:
  Shape shape_;
  const Profile* profile_;
  std::shared_ptr<const AdmittedNodes> admitted_;
  std::vector<Request> needs_;
  std::vector<const FilterPlugin*> pod_filters_;
};

// Gives all pods of one shape and profile the same ShapeEvaluator.
class EvaluatorPool {
 public:
  EvaluatorPool(Cluster& cluster, const Profile& profile);

  std::shared_ptr<const ShapeEvaluator> evaluator_for(const Pod& pod,
                                                      const std::vector<std::string>& avoided = {});
  // Forgets those that nobody holds, and those with a resource that the cluster has forgotten.
  void sweep();

 private:
  struct Key {
    const Demand& demand;
    const Labels& labels;
    const Labels& annotations;
    const std::vector<std::string>& avoided;
  };
  struct ByShape {
    using is_transparent = void;
    static Key key(const Key& key) { return key; }
    template <class Shared>
    static Key key(const std::shared_ptr<Shared>& one) {
      return {one->shape().demand, one->shape().labels, one->shape().annotations, one->avoided()};
    }
    static bool less(const Key& a, const Key& b);
    bool operator()(const auto& a, const auto& b) const { return less(key(a), key(b)); }
  };

  std::shared_ptr<const AdmittedNodes> admitted_for(Shape shape,
                                                    const std::vector<std::string>& avoided);

  Cluster* cluster_;
  const Profile* profile_;
  std::vector<std::string> label_keys_;
  std::vector<std::string> annotation_keys_;
  std::set<std::shared_ptr<const ShapeEvaluator>, ByShape> evaluators_;
  std::set<std::shared_ptr<const AdmittedNodes>, ByShape> admitted_;
  bool admission_reads_requests_ = false;
  size_t sweep_at_ = 64;
};

}  // namespace platoon
