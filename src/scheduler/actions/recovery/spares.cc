// Keeps room at hand for the gangs that ask for spares, out of what is free.

#include <set>

#include "scheduler/actions/recovery/seat_finder.h"

namespace platoon {
namespace {

class Spares final : public Action {
 public:
  explicit Spares(const Context& context) : context_(context), state_(context.state) {}

  void reconcile(Group& group) override {
    const bool runs = !group.placed.empty();
    if (runs && group.admission.spares > 0) {
      wanting_.insert(group.key);
      return refill(group);
    }
    forget(group);
    Hold* hold = state_.holds.empty() ? nullptr : state_.holds.find(group, kSparesHold);
    if (hold == nullptr) return;
    const Hold* kept = state_.holds.find(group, kKeptHold);
    if (runs || kept == nullptr || kept->span.until <= state_.now) state_.holds.drop(*hold);
  }
  void forget(const Group& group) override { wanting_.erase(group.key); }

  void observe_node(const NodeState* /*before*/, const Node& /*after*/) override {
    has_news_ = true;
  }
  void observe_relief(const NodeSet& /*nodes*/) override { has_news_ = true; }

  // Room that comes free later goes to the jobs that wait first.
  void finish_cycle() override {
    if (!std::exchange(has_news_, false)) return;
    for (const std::string& key : wanting_) refill(**state_.pods.groups().find(key));
  }

  std::vector<const HoldKind*> hold_kinds() const override { return {&kSparesHold}; }

 private:
  void refill(Group& group) {
    const auto wanted = std::min<size_t>(group.admission.spares, group.placed.size());
    SeatFinder finder(context_, group);
    if (Hold* hold = state_.holds.find(group, kSparesHold)) {
      size_t kept = 0;
      state_.holds.drop_seats(*hold, [&](const TrackedPod& seat) {
        return finder.is_unfit(seat.node) || ++kept > wanted;
      });
    }
    if (group.admission.missing > 0) return;
    // The workers are the last ranks, and have the GPUs.
    const TrackedPod* like = group.placed.back();
    for (const TrackedPod* pod : group.placed) {
      if (state_.cluster.gpus_of(*pod) > state_.cluster.gpus_of(*like)) like = pod;
    }
    const Charges need =
        group.queue == nullptr ? Charges() : context_.queues.keys().charges_of(*like);
    Hold* hold = state_.holds.find(group, kSparesHold);
    while ((hold == nullptr ? 0 : hold->placeholders.size()) < wanted &&
           state_.cluster.exists(like->node) && !context_.queues.why_not(group, need)) {
      const std::optional<NodeId> node = finder.find(*like, like->node);
      if (!node) break;
      if (hold == nullptr) hold = &state_.holds.add(group, kSparesHold, {}, {});
      state_.holds.extend(*hold, {{{like, *node}}});
    }
  }

  Context context_;
  ClusterState& state_;
  std::set<std::string> wanting_;  // The keys of the gangs that run.
  bool has_news_ = false;
};

}  // namespace

std::unique_ptr<Action> make_spares(const Context& context) {
  return std::make_unique<Spares>(context);
}

}  // namespace platoon
