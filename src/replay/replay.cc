#include "replay/replay.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "codec/input_limits.h"
#include "replay/ledger.h"
#include "sim/virtual_cluster.h"

namespace platoon {
namespace {

// So many evictions in a row with no job coming or going are a loop.
constexpr size_t kMostBarrenEvictions = 10'000;
constexpr Duration kLeastReportPause = std::chrono::minutes(10);

SchedulerOptions for_replay(SchedulerOptions options) {
  options.adopt_all_pods = true;
  options.tells_waits = false;
  return options;
}

// Plays the jobs' controllers: it makes and deletes their pods, and tells the ledger.
class Replayer {
 public:
  Replayer(const Scenario& scenario, SchedulerOptions options, const ReplayProgress& progress)
      : scenario_(scenario),
        progress_(progress),
        first_profile_(options.profiles.front().scheduler_name),
        cluster_(for_replay(std::move(options)),
                 {.start = scenario.begin,
                  .on_bind = [this](const Bind& bind, GpuSet) { on_bind(bind); },
                  .on_evict = [this](const Victim& victim) { on_evict(victim); }}),
        ledger_(scenario),
        arrivals_(scenario.members.size()),
        restarts_(scenario.members.size()) {
    std::iota(arrivals_.begin(), arrivals_.end(), 0);
    std::ranges::stable_sort(arrivals_, {}, [&](int i) { return scenario.members[i].arrives; });
    for (const Node& node : scenario.nodes) cluster_.apply(node);
    schedule_change(0);
    schedule_outage(0);
    schedule_arrival(0);
  }

  History run() && {
    const Time limit = scenario_.stops_at_end ? scenario_.end : Time::max();
    cluster_.advance_to(scenario_.begin);
    do {
      if (!is_overfull_) barren_evictions_ += cluster_.cycle().evictions.size();
    } while (!is_looping() && !is_overfull_ && cluster_.advance(limit));
    return close();
  }

 private:
  using State = Ledger::State;

  // The order within one moment. Departures follow, ranked by their member.
  static constexpr int kChangeRank = -2;
  static constexpr int kArrivalRank = -1;

  bool is_looping() const { return barren_evictions_ > kMostBarrenEvictions; }

  // Each change and each arrival schedules the next, so the queue does not grow with the trace.
  void schedule_change(size_t index) {
    if (index == scenario_.changes.size()) return;
    const auto play = [this, index] {
      change(scenario_.changes[index].event);
      schedule_change(index + 1);
    };
    cluster_.schedule({.time = scenario_.changes[index].time, .play = play, .rank = kChangeRank});
  }

  void schedule_outage(size_t index) {
    if (index == scenario_.outages.size()) return;
    const auto play = [this, index] {
      set_down(scenario_.outages[index]);
      schedule_outage(index + 1);
    };
    const auto is_over = [this] { return jobs_over_ == scenario_.jobs.size(); };
    cluster_.schedule({scenario_.outages[index].time, play, is_over, kChangeRank});
  }

  // As the node controller and a job's controller would, but at once.
  void set_down(const NodeOutage& outage) {
    const NodeState* state = cluster_.scheduler().find_node(outage.node);
    if (state == nullptr) return;
    std::set<int> jobs;
    for (const Pod* pod : outage.is_down ? state->pods() : std::span<const Pod* const>()) {
      const auto member =
          pod->is_placeholder ? members_by_uid_.end() : members_by_uid_.find(pod->uid);
      if (member != members_by_uid_.end()) jobs.insert(scenario_.members[member->second].job);
    }
    const Taint unreachable{.key = "node.kubernetes.io/unreachable", .effect = "NoSchedule"};
    Node node = state->node();
    node.taints.erase_if([&](const Taint& taint) { return taint == unreachable; });
    if (outage.is_down) node.taints.push_back(unreachable);
    change(std::move(node));
    for (const int job : jobs) restart(scenario_.jobs[job], job);
  }

  void restart(const ScenarioJob& job, int index) {
    std::vector<int> bound;
    for (int i = job.first_member; i < job.first_member + job.members; ++i) {
      if (is_bound(i)) bound.push_back(i);
    }
    ledger_.interrupt(index, cluster_.now());
    for (const int member : bound) {
      remove(member);
      ++restarts_[member];
      create(member, current_pod(member));
    }
  }

  void schedule_arrival(size_t index) {
    if (index == arrivals_.size()) return;
    const auto play = [this, index] {
      // A recording has no more pods than its files, but a trace's can pile up without end.
      is_overfull_ = !scenario_.stops_at_end && std::ssize(members_by_uid_) >= limits::kPods;
      if (is_overfull_) return;
      arrive(arrivals_[index]);
      schedule_arrival(index + 1);
    };
    cluster_.schedule(
        {.time = scenario_.members[arrivals_[index]].arrives, .play = play, .rank = kArrivalRank});
  }

  void schedule_departure(int member, Time time, std::function<bool()> is_cancelled) {
    cluster_.schedule({time, [this, member] { depart(member); }, std::move(is_cancelled), member});
  }

  void change(const Event& event) {
    ledger_.observe(event, cluster_.now());
    cluster_.apply(event);
    const auto* deleted = std::get_if<NodeDeleted>(&event);
    if (deleted == nullptr) return;
    std::vector<int> members = std::exchange(ever_on_[deleted->name], {});
    std::ranges::sort(members);
    for (const int member : members) {
      // One that was there all along goes when the recording says.
      const bool stays = restarts_[member] == 0 && !scenario_.members[member].first_node.empty();
      if (!is_bound(member) || stays || ledger_.node_name(member) != deleted->name) continue;
      remove(member);
      replace(member);
    }
  }

  bool is_bound(int member) const {
    return ledger_.state(member) == State::kIdle || ledger_.state(member) == State::kWorking;
  }

  Pod current_pod(int member) const {
    Pod pod = pod_of(scenario_, member, restarts_[member]);
    if (pod.scheduler_name.empty()) pod.scheduler_name = first_profile_;
    return pod;
  }

  void create(int member, Pod pod) {
    members_by_uid_[pod.uid] = member;
    cluster_.apply(std::move(pod));
  }

  void remove(int member) {
    std::string uid = current_pod(member).uid;
    if (members_by_uid_.erase(uid) > 0) cluster_.apply(PodDeleted{std::move(uid)});
  }

  // Makes a new pod for a member that has lost its own.
  void replace(int member, Spell::Cause cause = Spell::Cause::kEviction) {
    ledger_.evict(member, cluster_.now(), cause);
    ++restarts_[member];
    create(member, current_pod(member));
  }

  void arrive(int member) {
    const JobMember& own = scenario_.members[member];
    ledger_.arrive(member, cluster_.now());
    if (own.withdrawn) {
      schedule_departure(member, *own.withdrawn,
                         [this, member] { return ledger_.state(member) == State::kGone; });
    }
    Pod pod = current_pod(member);
    pod.node_name = own.first_node;
    create(member, std::move(pod));
    if (!own.first_node.empty()) start(member, own.first_node);
    barren_evictions_ = 0;
  }

  // The members that can now work leave after their duration, unless that run is broken off.
  void start(int member, const std::string& node) {
    const Time now = cluster_.now();
    if (scenario_.stops_at_end) ever_on_[node].push_back(member);
    for (const int starter : ledger_.bind(member, node, now)) {
      const JobMember& own = scenario_.members[starter];
      const int restarts = restarts_[starter];
      const auto is_broken_off = [this, starter, restarts, now] {
        return ledger_.state(starter) != State::kWorking || restarts_[starter] != restarts ||
               ledger_.since(starter) != now;
      };
      if (scenario_.checkpoint_every > Duration::zero() &&
          starter == scenario_.jobs[own.job].first_member)
        schedule_checkpoint(starter, ledger_.works_from(starter), is_broken_off);
      if (!own.duration) continue;
      const Duration done =
          now == scenario_.begin && restarts == 0 ? own.head_start : ledger_.time_saved(starter);
      schedule_departure(starter, now + *own.duration - done, is_broken_off);
    }
  }

  // A job's first member tells the scheduler of its checkpoints, though not of more than one in
  // some minutes.
  void schedule_checkpoint(int member, Time last, const std::function<bool()>& is_broken_off) {
    const Duration every = scenario_.checkpoint_every;
    const Time next = last + every * std::max<int64_t>(kLeastReportPause / every, 1);
    const auto play = [this, member, next, is_broken_off] {
      cluster_.server().report_checkpoint(current_pod(member).uid, next);
      schedule_checkpoint(member, next, is_broken_off);
    };
    cluster_.schedule({next, play, is_broken_off, member});
  }

  void depart(int member) {
    const ScenarioJob& job = scenario_.jobs[scenario_.members[member].job];
    const bool has_worked = ledger_.state(member) == State::kWorking;
    if (ledger_.leave(member, cluster_.now())) {
      for (int i = 0; i < job.members; ++i) remove(job.first_member + i);
      ++jobs_over_;
      if (progress_) progress_(jobs_over_);
    } else if (has_worked) {
      cluster_.complete_pod(current_pod(member).uid);
    } else {
      remove(member);
    }
    barren_evictions_ = 0;
  }

  void on_bind(const Bind& bind) {
    const auto found = members_by_uid_.find(bind.pod.uid);
    if (found == members_by_uid_.end()) return;
    if (!bind.pod.queue.empty())
      ledger_.outcome(scenario_.members[found->second].job).queue = bind.pod.queue;
    start(found->second, bind.node);
  }

  void on_evict(const Victim& victim) {
    const auto entry = members_by_uid_.extract(victim.pod.uid);
    if (entry)
      replace(entry.mapped(),
              victim.new_node.empty() ? Spell::Cause::kEviction : Spell::Cause::kMove);
  }

  History close() {
    if (is_overfull_) {
      History history;
      history.end = cluster_.now();
      history.ending = History::Ending::kOverfull;
      return history;
    }
    for (const Wait& wait : cluster_.scheduler().waiting()) {
      const auto found = members_by_uid_.find(wait.pod.uid);
      if (found == members_by_uid_.end()) continue;
      JobOutcome& job = ledger_.outcome(scenario_.members[found->second].job);
      job.why_waiting = wait.status.message;
      if (!wait.pod.queue.empty()) job.queue = wait.pod.queue;
    }
    History history =
        std::move(ledger_).close(scenario_.stops_at_end ? scenario_.end : cluster_.last_progress());
    for (const QueueReport& queue : cluster_.scheduler().stats().queues)
      history.share_gpus[queue.spec.name] = queue.share_gpus;
    if (is_looping()) {
      history.ending = History::Ending::kLivelock;
    } else if (!scenario_.stops_at_end &&
               std::ranges::any_of(history.jobs, &JobOutcome::is_half_started)) {
      history.ending = History::Ending::kDeadlock;
    }
    return history;
  }

  const Scenario& scenario_;
  const ReplayProgress& progress_;
  const std::string first_profile_;
  VirtualCluster cluster_;
  Ledger ledger_;

  std::vector<int> arrivals_;  // The members, in the order of time.
  std::vector<int> restarts_;  // By member.
  absl::flat_hash_map<std::string, int> members_by_uid_;
  // The members that were bound to a node since it last went. Only in a recording does one go.
  absl::flat_hash_map<std::string, std::vector<int>> ever_on_;
  bool is_overfull_ = false;
  size_t barren_evictions_ = 0;
  size_t jobs_over_ = 0;
};

}  // namespace

History replay(const Scenario& scenario, SchedulerOptions options, const ReplayProgress& progress) {
  return Replayer(scenario, std::move(options), progress).run();
}

}  // namespace platoon
