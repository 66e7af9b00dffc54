#include "scheduler/scheduler.h"

#include <algorithm>

#include "model/check.h"
#include "scheduler/attempt.h"
#include "scheduler/diagnosis.h"
#include "scheduler/queue.h"
#include "scheduler/reporter.h"
#include "scheduler/roster.h"

namespace platoon {
namespace {

Verdict ask_permit(Attempt& attempt, Time now) {
  const Profile& profile = *attempt.group().profile;
  Verdict verdict = Verdict::allow();
  if (profile.permits.empty()) return verdict;
  std::vector<Seat> seats;
  for (const TrialSeat& seat : attempt.trial().seats()) {
    seats.push_back({seat.member.pod, &attempt.trial().cluster().state(seat.node)});
  }
  for (const PermitPlugin* plugin : profile.permits) {
    Verdict own = plugin->permit(seats, now);
    if (own.kind > verdict.kind) std::swap(verdict, own);
    std::ranges::move(own.volume_writes, std::back_inserter(verdict.volume_writes));
  }
  return verdict;
}

}  // namespace

class Scheduler::Engine {
 public:
  explicit Engine(SchedulerOptions options)
      : options_(std::move(options)),
        cluster_(options_),
        roster_(cluster_, options_),
        index_(cluster_),
        reporter_(cluster_, index_) {
    PLATOON_CHECK(!options_.profiles.empty());
  }

  void apply(Node node) {
    const NodeId id = cluster_.set_node(std::move(node));
    if (id != kNoNode) roster_.changes().relieved_nodes.insert(id);
  }
  void apply(const NodeDeleted& event) { cluster_.delete_node(event.name); }
  void apply(Pod pod) { roster_.set_pod(std::move(pod)); }
  void apply(const PodDeleted& event) { roster_.delete_pod(event.uid); }
  void apply(PodGroup pod_group) { roster_.set_pod_group(std::move(pod_group)); }
  void apply(const PodGroupDeleted& event) { roster_.delete_pod_group(event.ns, event.name); }

  void apply(const ObjectChange& change) {
    has_new_objects_ = cluster_.observe(change) || has_new_objects_;
  }

  void apply(const BindFailed& event) {
    TrackedPod* pod = roster_.find(event.uid);
    if (pod == nullptr || pod->stage != Stage::kBinding) return;
    // A refusal says nothing of an earlier write that is still on its way.
    pod->was_in_doubt = pod->was_in_doubt || !event.refused;
    pod->stage = pod->was_in_doubt ? Stage::kInDoubt : Stage::kRefused;
    Group& group = *pod->group;
    if (!group.setback || !event.message.empty()) {
      const std::string& node = cluster_.state(pod->node).node().name;
      group.setback = {WaitReason::kSchedulerError,
                       "Binding " + pod->name + " to " + node + " failed" +
                           (event.message.empty() ? "" : ": " + event.message)};
    }
    group.has_new_failure = true;
    roster_.changes().groups.insert(&group);
  }

  Plan cycle(Time now) {
    now_ = now;
    review_changes();
    while (Group* group = queue_.pop()) {
      index_.trim();
      serve(*group);
      reporter_.note(*group);
      wake();
    }
    plans_for_extras_.clear();
    plan_.wake_at = reporter_.report(now, plan_.waits);
    for (const Group* group : timed_) {
      const Time due = group->retry_at ? *group->retry_at : group->hold_until.value_or(now);
      plan_.wake_at = std::min(due, plan_.wake_at.value_or(due));
    }
    return std::exchange(plan_, {});
  }

  void idle() {
    for (Group* group : std::exchange(roster_.changes().groups, {})) {
      if (group->pods.empty()) {
        queue_.remove(*group);
        review(*group);
      } else {
        roster_.changes().groups.insert(group);
      }
    }
  }

  std::vector<Wait> waiting() { return reporter_.all(); }
  std::vector<Rating> rate(const Pod& pod) {
    const std::shared_ptr<const Judge> judge = roster_.judge_for(pod);
    const Index::View view = index_.view(judge->profile().network, {});
    const Pod* const alone = &pod;
    const std::vector<Rules> rules = rules_for({&alone, 1}, judge->profile(), cluster_);
    const Ranking& ranking = index_.ranking(judge, view, rules.empty() ? Rules() : rules[0]);
    std::vector<Rating> ratings;
    Ranking::Cursor cursor(ranking, kWholeCluster);
    for (DomainId id = cursor.next(); id != kNoDomain; id = cursor.next()) {
      ratings.push_back({cluster_.state(ranking.tree()[id].node).node().name,
                         ranking.best_score(id) / kPointsPerWeight});
    }
    return ratings;
  }

  const Cluster& cluster() const { return cluster_; }

 private:
  using SeatMap = absl::flat_hash_map<const Pod*, NodeId>;

  void review_changes() {
    absl::flat_hash_set<Group*> changed = std::exchange(roster_.changes().groups, {});
    for (Group* group : timed_) {
      if (group->hold_until || group->retry_at <= now_) changed.insert(group);
    }
    std::vector<Group*> groups(changed.begin(), changed.end());
    std::ranges::sort(groups, {}, &Group::key);
    for (Group* group : groups) queue_.remove(*group);
    for (Group* group : groups) review(*group);
    if (std::exchange(layout_version_, cluster_.layout_version()) != layout_version_) {
      queue_.wake_all();
    }
    if (std::exchange(has_new_objects_, false)) queue_.wake_constrained();
    wake();
  }

  void wake() {
    queue_.wake_by_fingerprint();
    if (roster_.changes().relieved_nodes.empty()) return;
    queue_.wake(cluster_, std::exchange(roster_.changes().relieved_nodes, {}));
  }

  // Brings a group that is in no queue up to date, and makes it due if it can be tried.
  void review(Group& group) {
    timed_.erase(&group);
    if (group.pods.empty()) {
      reporter_.forget(group);
      return roster_.erase(group);
    }
    if (std::exchange(group.has_new_failure, false) && !group.retry_at) back_off(group);
    if (group.retry_at && *group.retry_at <= now_) end_backoff(group);
    roster_.admit(group);
    // A refused member's seat is kept only for a gang that is half bound.
    if (group.turn.kind != Turn::Kind::kHalfBound) release(group, Stage::kRefused);
    reporter_.note(group);

    const bool can_try = !group.ready.empty() && !group.admission.wait && !group.retry_at;
    if (group.retry_at) timed_.insert(&group);
    if (group.hold_until && can_try && resume_hold(group)) return;
    release(group, Stage::kHeld);
    if (!group.retry_at) {
      group.setback.reset();
      if (!can_try) group.hold_until.reset();
    }
    if (can_try) queue_.push(group);
  }

  void back_off(Group& group) {
    const Duration pause =
        options_.initial_backoff * (int64_t{1} << std::min(group.failures++, 20));
    group.retry_at = now_ + std::min(pause, options_.max_backoff);
    group.hold_until.reset();
    timed_.insert(&group);
  }

  void end_backoff(Group& group) {
    group.retry_at.reset();
    release(group, Stage::kRefused);
    for (TrackedPod* pod : group.pods) {
      if (pod->stage != Stage::kInDoubt) continue;
      if (cluster_.exists(pod->node)) {
        bind(*pod, "");
      } else {
        roster_.release(*pod);
      }
    }
  }

  void release(Group& group, Stage stage) {
    for (TrackedPod* pod : group.pods) {
      if (pod->stage == stage) roster_.release(*pod);
    }
  }

  // Checks the held seats again and asks for the permit. False if they no longer do.
  bool resume_hold(Group& group) {
    SeatMap seats;
    for (TrackedPod* pod : group.pods) {
      if (pod->stage != Stage::kHeld) continue;
      seats[pod] = pod->node;
      roster_.release(*pod);
    }
    Attempt attempt(cluster_, index_, group);
    if (!attempt.place_as_planned(seats)) return false;
    settle(group, attempt);
    return true;
  }

  void serve(Group& group) {
    Attempt attempt(cluster_, index_, group);
    if (group.admission.missing > 0) {
      attempt.place_minimum(group.admission.missing);
    } else {
      const auto planned = plans_for_extras_.extract(&group);
      if (!planned || !attempt.place_as_planned(planned.mapped())) attempt.place_most();
    }
    group.hit_search_limit = attempt.hit_search_limit();
    if (attempt.trial().size() == 0) {
      group.hold_until.reset();
      return queue_.park(group, attempt.members());
    }
    queue_.remove(group);
    for (const TrialSeat& seat : attempt.planned_extras()) {
      plans_for_extras_[&group][seat.member.pod] = seat.node;
    }
    settle(group, attempt);
  }

  // Binds, holds or gives up the seats of an attempt, as the permit plugins say.
  void settle(Group& group, Attempt& attempt) {
    Verdict verdict = ask_permit(attempt, now_);
    if (verdict.kind == Verdict::Kind::kWait) {
      std::ranges::move(verdict.volume_writes, std::back_inserter(plan_.volume_writes));
      group.has_timed_out = group.has_timed_out || (group.hold_until && *group.hold_until <= now_);
      if (group.has_timed_out) verdict = Verdict::reject("The wait timed out: " + verdict.message);
    }
    if (verdict.kind != Verdict::Kind::kAllow) {
      group.setback = {WaitReason::kWaitingForPermit, std::move(verdict.message)};
    }
    if (verdict.kind == Verdict::Kind::kReject) {
      attempt.trial().undo_to(0);
      return back_off(group);
    }

    const bool allowed = verdict.kind == Verdict::Kind::kAllow;
    const std::string locality = allowed ? describe_locality(attempt) : "";
    std::vector<TrialSeat> seats = attempt.trial().keep();
    std::ranges::sort(seats, {}, [](const TrialSeat& seat) { return seat.member.order; });
    for (const TrialSeat& seat : seats) {
      TrackedPod& pod = *group.ready[seat.member.order];
      pod.node = seat.node;
      pod.stage = Stage::kHeld;
      if (allowed) bind(pod, locality);
    }
    if (!allowed) {
      if (!group.hold_until) {
        group.hold_until = now_ + group.admission.permit_timeout.value_or(
                                      verdict.timeout.value_or(group.profile->permit_timeout));
      }
      timed_.insert(&group);
      return;
    }
    group.hold_until.reset();
    group.setback.reset();
    group.has_timed_out = false;
    if (seats.size() == group.ready.size()) return;
    roster_.admit(group);
    queue_.push(group);
  }

  void bind(TrackedPod& pod, const std::string& locality) {
    pod.stage = Stage::kBinding;
    pod.told.reset();
    plan_.binds.push_back({ref_of(pod), cluster_.state(pod.node).node().name, locality});
  }

  SchedulerOptions options_;
  Cluster cluster_;
  Roster roster_;
  Index index_;
  Queue queue_;
  Reporter reporter_;
  absl::flat_hash_set<Group*> timed_;  // Those that back off or hold seats.
  Cluster::Version layout_version_ = 0;
  bool has_new_objects_ = false;

  // Of the cycle under way.
  Time now_;
  Plan plan_;
  absl::flat_hash_map<const Group*, SeatMap> plans_for_extras_;
};

Scheduler::Scheduler(SchedulerOptions options)
    : engine_(std::make_unique<Engine>(std::move(options))) {}

Scheduler::~Scheduler() = default;

void Scheduler::apply(Event event) {
  std::visit([&](auto& alternative) { engine_->apply(std::move(alternative)); }, event);
}

Plan Scheduler::cycle(Time now) { return engine_->cycle(now); }

void Scheduler::idle() { engine_->idle(); }

std::vector<Wait> Scheduler::waiting() { return engine_->waiting(); }

std::vector<Scheduler::Rating> Scheduler::rate(const Pod& pod) { return engine_->rate(pod); }

GpuUsage Scheduler::gpu_usage() const { return engine_->cluster().gpu_usage(); }

const NodeState* Scheduler::find_node(std::string_view name) const {
  const Cluster& cluster = engine_->cluster();
  const NodeId id = cluster.find(std::string(name));
  return id == kNoNode || !cluster.exists(id) ? nullptr : &cluster.state(id);
}

}  // namespace platoon
