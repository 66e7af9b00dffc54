#include "scheduler/actions/patience.h"

#include "scheduler/actions/held_room.h"

namespace platoon {
namespace {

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
          use[key] < std::max(queue.guarantee[key], queues.fair_share(queue, key)))
        return true;
    }
    return false;
  };
  for (auto next = waiting.begin(); next != waiting.end() && has_room(); ++next) {
    const Group& group = **next;
    // Room that is being cleared counts as in use already.
    const Hold* cleared = context.state.holds.find(group, kVictimsHold);
    const std::vector<QuotaKey> keys = queues.keys().gpus_in(group.need);
    if (keys.empty() || (cleared != nullptr && !cleared->is_lifted)) continue;
    // Each member above the minimum counts as a job.
    for (size_t left = group.admission.missing > 0 ? 1 : group.ready.size(); left > 0; --left) {
      use.add(group.need);
      const bool fits = std::ranges::all_of(keys, [&](QuotaKey key) {
        return is_at_most(use[key], std::max(queue.guarantee[key], queues.fair_share(queue, key)));
      });
      if (!fits) {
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
