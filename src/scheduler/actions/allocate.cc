// Starts a group in the room that is free.

#include "scheduler/actions/clearing.h"
#include "scheduler/actions/held_room.h"

namespace platoon {
namespace {

constexpr Duration kModelPause = std::chrono::minutes(5);

class Allocate final : public Action {
 public:
  explicit Allocate(const Context& context) : context_(context), queues_(context.queues) {}

  ActionResult attempt(Attempt& attempt, const Blocked& /*earlier*/) override {
    const Group& group = attempt.group();
    if (std::optional<Diagnosis> over_limit = queues_.why_not(group, group.need))
      return waiting_for_quota(*std::move(over_limit));
    if (reservation_crowded_by(context_, group) != nullptr) return Blocked();
    if (place_in_free_room(context_, attempt)) return Start();
    if (std::optional<Diagnosis> over_limit = why_not_by_model(attempt))
      return waiting_for_quota(*std::move(over_limit));
    Blocked blocked;
    blocked.wake.layout =
        !attempt.cohorts().empty() || !group.placed.empty() || !group.expected.empty();
    // The first pods of a gang with late members may start without them.
    blocked.wake.is_hopeless = group.expected.empty() && can_never_fit(attempt);
    if (blocked.wake.is_hopeless) return blocked;
    if (attempt.hit_search_limit())
      blocked.why.causes.emplace_back(cause::SearchLimit{attempt.is_exhausted()});
    // No event tells that the end of a pod on the model that it waits for is no longer foreseeable.
    const Cohort* cohort = attempt.cohorts().in_the_way();
    if (cohort != nullptr && cohort->is_by_model() && group.admission.missing > 0)
      blocked.wake.time = context_.state.now + kModelPause;
    // One of its constraints may be its queue's limit, which a pod on any node can relieve.
    blocked.wake.any_departure =
        group.queue != nullptr && std::ranges::any_of(attempt.members(), [](const Member& member) {
          return member.ranking->rules().ties().affects_peers;
        });
    return blocked;
  }

 private:
  // What protected jobs may hold also depends on the capacity.
  static Blocked waiting_for_quota(Diagnosis why) {
    return {std::move(why), {.any_departure = true, .shares = [](const Group& group) {
                               return group.is_protected();
                             }}};
  }

  // An autoscaler must not buy nodes of a model that the queue may not use.
  std::optional<Diagnosis> why_not_by_model(Attempt& attempt) const {
    const Group& group = attempt.group();
    if (group.queue == nullptr || !queues_.limits_models(*group.queue)) return std::nullopt;
    const Cluster& cluster = attempt.layout().cluster();
    std::set<std::string_view> models;
    for (const Role& role : roles_of(attempt.members())) {
      if (queues_.keys().gpus_in(queues_.keys().charges_of(*role.members[0].pod)).empty()) continue;
      for (NodeId id = 0; id < cluster.id_limit(); ++id) {
        const NodeState& node = cluster.state(id);
        if (role.ranking->admits(id) &&
            has_resources_without(role.ranking->evaluator(), node,
                                  [](const TrackedPod&) { return true; }))
          models.insert(node.node().gpu_model);
      }
    }
    return queues_.why_not_on(group, models);
  }

  Context context_;
  const QueueTree& queues_;
};

}  // namespace

std::unique_ptr<Action> make_allocate(const Context& context) {
  return std::make_unique<Allocate>(context);
}

}  // namespace platoon
