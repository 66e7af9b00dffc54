// Holds standby seats for the members on nodes that are about to go. From a node that is to be
// evacuated it evicts them too, but only once all of a job's pods there have such seats.

#include <map>
#include <set>

#include "model/marks.h"
#include "model/workload.h"
#include "scheduler/actions/recovery/seat_finder.h"

namespace platoon {
namespace {

// No event tells that a budget allows more, or that a job has come to be whole.
constexpr Duration kEvacuationPause = std::chrono::seconds(30);

class Evacuate final : public Action {
 public:
  explicit Evacuate(const Context& context)
      : context_(context), state_(context.state), holds_(context.state.holds) {}

  void observe_node(const NodeState* /*before*/, const Node& after) override {
    if (after.health.action >= HealthAction::kReplace) {
      nodes_.try_emplace(after.name);
      is_due_ = true;
    } else {
      is_due_ = nodes_.erase(after.name) > 0 || is_due_;
    }
  }
  void observe_relief(const NodeSet& /*nodes*/) override { is_due_ = is_due_ || !nodes_.empty(); }

  void prepare_line() override {
    if (!is_due_ && !(retry_at_ && *retry_at_ <= state_.now)) return;
    is_due_ = false;
    retry_at_.reset();
    withdraw_needless();
    std::erase_if(told_, [&](const std::string& uid) { return state_.pods.find(uid) == nullptr; });
    const std::map<std::string, Job> jobs = find_jobs();
    for (Hold* hold : holds_.all()) {
      if (hold->kind != &kStandbyHold) continue;
      if (!jobs.contains(hold->owner->key)) {
        holds_.drop(*hold);
        continue;
      }
      SeatFinder finder(context_, *hold->owner);
      holds_.drop_seats(*hold, [&](const TrackedPod& seat) { return finder.is_unfit(seat.node); });
    }
    for (const auto& [key, job] : jobs) {
      if (job.is_evacuated) {
        evacuate(job.pods);
      } else if (Group* gang = job.pods.front()->group) {
        stand_by(*gang, job.pods, job.since + gang->profile->repair_timeout);
      }
    }
    state_.timers.set(this, nullptr, retry_at_);
  }

  std::vector<const HoldKind*> hold_kinds() const override { return {&kStandbyHold}; }
  std::any save() const override { return nodes_; }
  void restore(const std::any& saved) override { nodes_ = std::any_cast<Nodes>(saved); }

 private:
  using Nodes = std::map<std::string, std::optional<Time>>;  // With when each was first seen.
  struct Job {
    std::vector<const TrackedPod*> pods;
    Time since;
    bool is_evacuated = false;
  };

  struct Evacuation {
    uint64_t plan;
    std::string victim;  // The uid of one.
    std::string job;
  };

  // Evictions may wait for the cap, or for the API server, until the signal is over.
  void withdraw_needless() {
    std::erase_if(evacuations_, [&](const Evacuation& one) {
      const TrackedPod* victim = state_.pods.find(one.victim);
      if (victim == nullptr || !victim->is_being_evicted) return true;
      if (state_.cluster.state(victim->node).node().health.action >= HealthAction::kReplace)
        return false;
      context_.plan.withdrawals.push_back(one.plan);
      for (Hold* hold : holds_.all()) {
        if (hold->kind != &kKeptHold || job_name(*hold->owner) != one.job) continue;
        state_.pods.changes().groups.insert(hold->owner);
        holds_.drop(*hold);
      }
      return true;
    });
  }

  // By the key of the gang, or else of the pod.
  std::map<std::string, Job> find_jobs() {
    std::erase_if(nodes_, [&](const auto& node) {
      const NodeId id = state_.cluster.find(node.first);
      return id == kNoNode || !state_.cluster.exists(id);
    });
    std::map<std::string, Job> jobs;
    for (auto& [name, since] : nodes_) {
      since = since.value_or(state_.now);
      const NodeState& node = state_.cluster.state(state_.cluster.find(name));
      for (const Pod* listed : node.pods()) {
        const TrackedPod& pod = tracked(*listed);
        if (!pod.is_own || pod.stage != Stage::kBound || pod.terminating || !pod.controller ||
            pod.belongs_to_node() ||
            std::ranges::count(pod.demand.tolerations, marks::kUnhealthy, &Toleration::key) > 0)
          continue;
        Job& job = jobs[pod.group != nullptr ? pod.group->key : pod.key()];
        job.pods.push_back(&pod);
        job.since = std::max(job.since, *since);
        job.is_evacuated = job.is_evacuated || node.node().health.action == HealthAction::kEvacuate;
      }
    }
    for (auto& [key, job] : jobs) std::ranges::sort(job.pods, Group::ByName());
    return jobs;
  }

  // Returns whether each of the pods has a seat. The review sets the timer of a new hold.
  bool stand_by(Group& group, std::span<const TrackedPod* const> pods, Time until) {
    if (until <= state_.now) return false;
    SeatFinder finder(context_, group);
    Hold* hold = holds_.find(group, kStandbyHold);
    if (hold != nullptr) {
      holds_.drop_seats(*hold, [&](const TrackedPod& seat) {
        return std::ranges::count(pods, seat.uid, &TrackedPod::uid) == 0;
      });
      hold = holds_.find(group, kStandbyHold);
    }
    for (const TrackedPod* pod : pods) {
      if (hold != nullptr && std::ranges::count(hold->placeholders, pod->uid, &TrackedPod::uid) > 0)
        continue;
      const std::optional<NodeId> node = finder.take(*pod, pod->node, false);
      if (!node) return false;
      if (hold == nullptr) hold = &holds_.add(group, kStandbyHold, {}, {});
      holds_.extend(*hold, {{{pod, *node}}});
      hold->span.until = until;
      state_.pods.changes().groups.insert(&group);
    }
    return true;
  }

  bool may_evict(std::span<const TrackedPod* const> pods) const {
    const Group* gang = pods.front()->group;
    const auto is_marked = [](const TrackedPod* pod) { return pod->is_protected; };
    const auto must_stay = [&](const TrackedPod* pod) {
      return pod->is_protected || pod->priority >= PreemptionPlugin::kSystemCritical ||
             pod->spared_until > state_.now;
    };
    // Some controllers answer the loss of one member by restarting all.
    return state_.options.policy.evicts && std::ranges::none_of(pods, must_stay) &&
           state_.budgets.lets_all_go(pods) &&
           (gang == nullptr ||
            (std::ranges::none_of(gang->pods, is_marked) && !gang->history.is_broken));
  }

  void tell(const TrackedPod& pod, const std::string& why) {
    if (!told_.insert(pod.uid).second) return;
    const std::string& node = state_.pods.node_name(pod);
    context_.plan.notices.push_back({Notice::Kind::kNodeUnhealthy, ref_of(pod), node,
                                     "It stays on the unhealthy node " + node + ", since " + why});
  }

  void evacuate(std::span<const TrackedPod* const> pods) {
    retry_at_ = state_.now + kEvacuationPause;
    const TrackedPod& first = *pods.front();
    // A controller's lone pods go one at a time, since its next pod gets the seat.
    if (first.group == nullptr && state_.pods.find_keeper(job_name(first)) != nullptr) return;
    if (!may_evict(pods)) return tell(first, "a protection or a disruption budget forbids it");
    Group& group = first.group != nullptr ? *first.group : state_.pods.keeper_like(first);
    if (group.is_keeper) {
      const std::string owner = first.controller->kind + ':' + job_name(first);
      if (state_.pods.objects().find(Workload::kKind, owner, group) != nullptr)
        group.history.owner = owner;
    }
    if (holds_.find(group, kKeptHold) != nullptr) return;
    const Time until = state_.now + state_.notices.longest_of(pods) + group.profile->repair_timeout;
    const bool has_seats = stand_by(group, pods, until);
    Hold* hold = holds_.find(group, kStandbyHold);
    if (!has_seats) {
      if (hold != nullptr) holds_.withdraw(*hold);
      return tell(first, "there is no room for it elsewhere");
    }
    holds_.add(group, kKeptHold, {.until = until}, hold->seats());
    holds_.withdraw(*hold);
    group.history.is_evacuated = true;
    const Node& node = state_.cluster.state(first.node).node();
    const std::string job = job_name(first);
    context_.plan.evictions.push_back(state_.evictions.start(
        pods,
        {Eviction::Cause::kEvacuation, group.title(), "Evacuated because of " + node.health.signal},
        nullptr));
    evacuations_.push_back({context_.plan.evictions.back().id, first.uid, job});
  }

  Context context_;
  ClusterState& state_;
  Holds& holds_;
  Nodes nodes_;
  std::set<std::string> told_;  // The uids of pods that cannot be evacuated.
  std::vector<Evacuation> evacuations_;
  bool is_due_ = false;
  std::optional<Time> retry_at_;
};

}  // namespace

std::unique_ptr<Action> make_evacuate(const Context& context) {
  return std::make_unique<Evacuate>(context);
}

}  // namespace platoon
