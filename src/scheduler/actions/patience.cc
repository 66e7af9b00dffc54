#include "scheduler/actions/patience.h"

#include "scheduler/actions/held_room.h"

namespace platoon {
namespace {

int64_t members_if_empty(const ShapeEvaluator& evaluator, const NodeState& node) {
  int64_t room = kMaxRoom;
  for (const Request& need : evaluator.needs())
    room = std::min(room, node.allocatable(need.id) / need.amount);
  return room;
}

// Whether so many of a group's pods would fit empty nodes that have one value of the label.
bool fits_empty_domain(const Cluster& cluster, const Group& group, const ShapeEvaluator& evaluator,
                       int64_t count, std::string_view label) {
  absl::flat_hash_map<std::string_view, int64_t> room;
  for (const NodeId id : evaluator.admitted().nodes()) {
    const NodeState& node = cluster.state(id);
    if (group.queue->excluder_of(node.node()) != nullptr) continue;
    int64_t& in_domain = room[node.node().labels.find(label).value_or("")];
    in_domain += members_if_empty(evaluator, node);
    if (in_domain >= count) return true;
  }
  return false;
}

// It judges each shape by itself, so it can only rule a job out.
bool fits_empty_nodes(const Cluster& cluster, const Group& group) {
  absl::flat_hash_map<const ShapeEvaluator*, int64_t> counts;
  for (const Pod* pod : next_pods(group)) ++counts[tracked(*pod).evaluator.get()];
  std::vector<std::string> labels = group.admission.whole.topology.required;
  if (labels.empty()) labels.emplace_back();
  const auto fits = [&](const auto& shape) {
    return std::ranges::all_of(labels, [&](const std::string& label) {
      return fits_empty_domain(cluster, group, *shape.first, shape.second, label);
    });
  };
  if (std::ranges::all_of(counts, fits)) return true;
  // A subgroup of another shape may start instead.
  return std::ranges::any_of(group.progress.together(), [&](const GangProgress::Pods& subgroup) {
    const ShapeEvaluator* shape = tracked(*subgroup.back()).evaluator.get();
    return counts.try_emplace(shape).second && fits(std::pair(shape, 1));
  });
}

// Calls visit(group, its GPUs) for each entitled job, until that returns false.
template <class Visit>
void for_each_entitled(const Context& context, const Queue& queue, Visit visit) {
  const QueueTree& queues = context.queues;
  const Backlog::Ordered& waiting = context.backlog.waiting_in(queue);
  if (waiting.empty()) return;
  QuotaTally use = queue.active;
  const auto has_room = [&] {
    for (QuotaKey key = 0; key < queues.keys().size(); ++key) {
      if (queues.keys()[key].is_gpu && queues.keys().is_whole(key) && queue.demand[key] > 0 &&
          use[key] < std::max(queue.guarantee[key], queues.claimable_share(queue, key)))
        return true;
    }
    return false;
  };
  for (auto next = waiting.begin(); next != waiting.end() && has_room(); ++next) {
    const Group& group = **next;
    // Room that is being cleared counts as in use already.
    const Hold* cleared = context.state.holds.find(group, kVictimsHold);
    const std::vector<QuotaKey> keys = queues.keys().gpus_in(group.need);
    if (keys.empty() || (cleared != nullptr && !cleared->is_lifted) ||
        queues.why_not_for_user(group, group.need))
      continue;
    // Each member above the minimum counts as a job.
    for (size_t left = group.admission.missing > 0 ? 1 : group.ready.size(); left > 0; --left) {
      use.add(group.need);
      const bool fits = std::ranges::all_of(keys, [&](QuotaKey key) {
        return is_at_most(use[key],
                          std::max(queue.guarantee[key], queues.claimable_share(queue, key)));
      });
      // A job that can never start must not wear out its queue's patience.
      if (!fits || !could_ever_start(context.state.cluster, group)) {
        use.add(group.need, -1);
        break;
      }
      double gpus = 0;
      for (const QuotaKey key : keys) gpus += static_cast<double>(amount_in(group.need, key));
      if (!visit(group, gpus)) return;
    }
  }
}

}  // namespace

bool could_ever_start(const Cluster& cluster, const Group& group) {
  const EquivalenceClass* like = group.equivalence_class;
  if (like == nullptr || like->need->is_behind) return fits_empty_nodes(cluster, group);
  if (like->last_failure.wake.is_hopeless && group.is<Unschedulable>()) return false;
  const auto has_obstacle = [](const auto& rule) { return !rule->obstacle().empty(); };
  if (std::ranges::any_of(like->need->constraints, has_obstacle)) return false;
  if (!like->fits_empty || like->fits_empty->second != cluster.layout_version())
    like->fits_empty = {fits_empty_nodes(cluster, group), cluster.layout_version()};
  return like->fits_empty->first;
}

Entitled entitled_in(const Context& context, const Queue& queue) {
  Entitled entitled;
  for_each_entitled(context, queue, [&](const Group& group, double gpus) {
    entitled.gpus += gpus;
    entitled.oldest = earliest(entitled.oldest, group.complete_since);
    return true;
  });
  return entitled;
}

// A new engine cannot know when the jobs became entitled, so it goes by their age.
Time Patience::since(const Queue& queue, Time oldest, Time now) const {
  const auto known = since_.find(queue.spec.name);
  if (known != since_.end()) return known->second;
  return has_run_ ? now : std::min(oldest, now);
}

void Patience::update(const Context& context) {
  const Time now = context.state.now;
  for (const Queue* queue : context.queues.leaves()) {
    std::optional<Time> oldest;
    for_each_entitled(context, *queue, [&](const Group& group, double /*gpus*/) {
      oldest = earliest(oldest, group.complete_since);
      return !has_run_;
    });
    if (oldest) {
      const Time start = since(*queue, *oldest, now);
      since_[queue->spec.name] = start;
    } else {
      since_.erase(queue->spec.name);
    }
  }
  has_run_ = true;
}

// A job whose right comes from elsewhere, such as a parent's guarantee, goes by its own wait.
Time Patience::end_for(const Context& context, const Group& group) const {
  const std::optional<Time> oldest = entitled_in(context, *group.queue).oldest;
  const Time start =
      oldest ? since(*group.queue, *oldest, context.state.now) : group.complete_since;
  return start + context.state.options.policy.reclaim_patience;
}

}  // namespace platoon
