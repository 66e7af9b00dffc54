// Keeps the seats of the members that a gang has lost, for their successors. After a failure it
// keeps them even if the gang is restarted whole, and holds other seats for those on bad nodes.

#include <map>

#include "model/workload.h"
#include "scheduler/actions/held_room.h"
#include "scheduler/actions/recovery/seat_finder.h"

namespace platoon {
namespace {

class KeepSeats final : public Action {
 public:
  explicit KeepSeats(const Context& context)
      : context_(context), state_(context.state), holds_(context.state.holds) {}

  void reconcile(Group& group) override {
    if (!group.admission.owner.empty()) group.history.owner = group.admission.owner;
    take_over(group);
    if (!group.membership) return;
    for (Hold* own : holds_.of(group)) {
      if (own->kind == &kExpectedHold && group.placed.empty()) holds_.drop(*own);
    }
    const bool is_ours = std::ranges::any_of(group.pods, &TrackedPod::is_own);
    keep(group, is_ours && group.order.kind == QueueKey::Kind::kHalfBound);
  }

  // A gang without pods is forgotten, and may come back under another key. A keeper has its seats
  // in between.
  bool wind_up(Group& group) override {
    if (!group.membership) return false;
    keep(group, false);
    if (holds_.find(group, kKeptHold) == nullptr) return false;
    if (!group.is_keeper) {
      Group& keeper = state_.pods.keeper_for(job_name(group));
      keeper.profile = group.profile;
      keeper.queue = group.queue;
      keeper.order.negated_priority = group.order.negated_priority;
      keeper.admission.whole.topology.required = group.admission.whole.required_keys();
      keeper.admission.whole.clique_key = group.admission.whole.clique_key;
      hand_over(group, keeper);
      return false;
    }
    for (const auto& other : state_.pods.groups()) {
      if (other->membership && other->ns == group.ns && !other->is_keeper &&
          other->membership->name == group.membership->name)
        state_.pods.changes().groups.insert(&*other);
    }
    return true;
  }

  void observe_node(const NodeState* /*before*/, const Node& /*after*/) override {
    has_news_ = true;
  }
  void observe_relief(const NodeSet& /*nodes*/) override { has_news_ = true; }

  void prepare_line() override {
    if (!std::exchange(has_news_, false) || holds_.empty()) return;
    std::vector<Group*> owners;
    for (const Hold* hold : holds_.all()) {
      if (hold->kind == &kKeptHold) owners.push_back(hold->owner);
    }
    for (Group* owner : owners) replace_bad_seats(*owner);
  }

  void forget(const Group& group) override { homeless_.erase(group.key); }
  std::vector<const HoldKind*> hold_kinds() const override { return {&kSeatsHold, &kExpectedHold}; }

 private:
  void take_over(Group& group) {
    if (holds_.empty() || std::ranges::none_of(group.pods, &TrackedPod::awaits_bind)) return;
    Group* keeper = state_.pods.find_keeper(job_name(group));
    if (keeper == nullptr || holds_.of(*keeper).empty()) return;
    if (group.admission.missing > 0) hand_over(*keeper, group);
    for (Hold* hold : holds_.of(*keeper)) {
      if (hold->kind != &kMovedHold) holds_.drop(*hold);
    }
    state_.pods.changes().groups.insert(keeper);
  }

  void hand_over(Group& from, Group& to) {
    if (to.history.owner.empty()) to.history.owner = from.history.owner;
    to.history.is_evacuated = from.history.is_evacuated;
    to.history.has_lent_spares = from.history.has_lent_spares;
    for (Hold* hold : holds_.of(from)) {
      if (hold->kind != &kKeptHold && hold->kind != &kSparesHold && hold->kind != &kStandbyHold)
        continue;
      Hold* joined = holds_.find(to, *hold->kind);
      holds_.extend(joined != nullptr ? *joined : holds_.add(to, *hold->kind, hold->span, {}),
                    hold->seats());
      holds_.withdraw(*hold);
    }
    if (auto lost = homeless_.extract(from.key)) homeless_[to.key] = std::move(lost.mapped());
  }

  // Offline an owner that is not in the files is taken to be there. Live it is of a kind that
  // platoon does not read, and nothing would tell of its end.
  bool could_restart(Group& group) {
    GroupObjects& objects = state_.pods.objects();
    if (group.history.owner.empty()) return !objects.is_live() || group.history.is_evacuated;
    const auto* owner =
        static_cast<const Workload*>(objects.find(Workload::kKind, group.history.owner, group));
    return owner != nullptr && !owner->is_over;
  }

  // On a node that is only cordoned, nothing but its owner tells a drain from the end of a job.
  bool may_have_ended(const Group& group, NodeId node) const {
    if (!group.history.owner.empty() || node == kNoNode || !state_.cluster.exists(node))
      return false;
    const Node& object = state_.cluster.state(node).node();
    return !is_down(object) && !object.health.is_excluded();
  }

  void keep(Group& group, bool is_short) {
    std::vector<Vacancy> vacancies;
    if (auto lost = state_.pods.changes().vacancies.extract(&group))
      vacancies = std::move(lost.mapped());
    std::erase_if(vacancies, [](const Vacancy& one) { return !one.pod.controller; });
    const bool is_failure = std::ranges::any_of(vacancies, [&](const Vacancy& one) {
      const NodeId node = state_.cluster.find(one.node);
      return one.has_failed || (has_failed(state_.cluster, node) && !may_have_ended(group, node));
    });
    Hold* hold = holds_.find(group, kKeptHold);
    const bool is_kept =
        (is_failure || hold != nullptr) && group.profile != nullptr && could_restart(group);
    if (hold == nullptr) hold = holds_.find(group, kSeatsHold);
    if (!is_kept) homeless_.erase(group.key);
    if (!is_kept && !(is_short && (group.history.owner.empty() || could_restart(group)))) {
      if (hold != nullptr) holds_.drop(*hold);
      return;
    }
    if (vacancies.empty() || holds_.find(group, kVictimsHold) != nullptr) return;
    if (hold == nullptr) hold = &holds_.add(group, kSeatsHold, {}, {});
    if (is_failure || !is_kept) hold->span.until = state_.now + group.profile->repair_timeout;
    hold->kind = is_kept ? &kKeptHold : &kSeatsHold;
    for (const Vacancy& vacancy : vacancies) {
      const NodeId node = state_.cluster.find(vacancy.node);
      if (node != kNoNode && state_.cluster.exists(node)) {
        holds_.extend(*hold, {{{&vacancy.pod, node}}});
      } else if (is_kept) {
        homeless_[group.key].push_back(vacancy.pod);
      }
    }
    if (!is_kept && hold->placeholders.empty()) holds_.drop(*hold);
    has_news_ = true;
  }

  // A seat for which there is no other stays where it is, until there is.
  void replace_bad_seats(Group& group) {
    SeatFinder finder(context_, group);
    for (const HoldKind* kind : {&kSparesHold, &kStandbyHold}) {
      if (Hold* other = holds_.find(group, *kind))
        holds_.drop_seats(*other,
                          [&](const TrackedPod& seat) { return finder.is_unfit(seat.node); });
    }
    Hold& hold = *holds_.find(group, kKeptHold);
    absl::flat_hash_set<const TrackedPod*> replaced;
    for (const PodOnNode& seat : hold.seats()) {
      if (!finder.is_unfit(seat.node)) continue;
      const std::optional<NodeId> node = finder.take(*seat.pod, seat.node, true);
      if (!node) continue;
      holds_.extend(hold, {{{seat.pod, *node}}});
      replaced.insert(seat.pod);
    }
    if (const auto lost = homeless_.find(group.key); lost != homeless_.end()) {
      std::erase_if(lost->second, [&](TrackedPod& pod) {
        pod.requests = state_.cluster.amounts_of(pod.demand);
        const std::optional<NodeId> node = finder.take(pod, any_node_of(group, hold), true);
        if (node) holds_.extend(hold, {{{&pod, *node}}});
        return node.has_value();
      });
    }
    if (!replaced.empty())
      holds_.drop_seats(hold, [&](const TrackedPod& seat) { return replaced.contains(&seat); });
  }

  NodeId any_node_of(const Group& group, const Hold& hold) const {
    for (const TrackedPod* pod : group.pods) {
      if (pod->is_placed() && state_.cluster.exists(pod->node)) return pod->node;
    }
    return hold.placeholders.empty() ? kNoNode : hold.placeholders.front().node;
  }

  Context context_;
  ClusterState& state_;
  Holds& holds_;
  // By the key of their group: the lost members whose node is gone, until they have a seat.
  std::map<std::string, std::vector<TrackedPod>> homeless_;
  bool has_news_ = false;
};

}  // namespace

std::unique_ptr<Action> make_keep_seats(const Context& context) {
  return std::make_unique<KeepSeats>(context);
}

}  // namespace platoon
