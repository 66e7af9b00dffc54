#include "replay/replay.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <queue>

#include "replay/ledger.h"
#include "replay/node_agents.h"
#include "scheduler/scheduler.h"
#include "sim/stand_in_server.h"

namespace platoon {
namespace {

// With no job left to come or go, the engine's own timers get this long to move something.
constexpr Duration kReplayPatience = std::chrono::hours(24 * 30);
// So many evictions in a row with no job coming or going are a loop.
constexpr int kMostBarrenEvictions = 10'000;

SchedulerOptions for_replay(SchedulerOptions options) {
  options.adopt_all_pods = true;
  options.tells_waits = false;
  return options;
}

// Plays the API server and the controllers.
class Replayer {
 public:
  Replayer(const Scenario& scenario, SchedulerOptions options, const ReplayProgress& progress)
      : scenario_(scenario),
        progress_(progress),
        first_profile_(options.profiles.front().scheduler_name),
        scheduler_(for_replay(std::move(options))),
        agents_(scheduler_),
        ledger_(scenario),
        arrivals_(scenario.members.size()),
        restarts_(scenario.members.size()),
        now_(scenario.begin),
        moved_at_(scenario.begin) {
    std::iota(arrivals_.begin(), arrivals_.end(), 0);
    std::ranges::stable_sort(arrivals_, {}, [&](int i) { return scenario.members[i].arrives; });
    for (const Node& node : scenario.nodes) server_.apply(node);
  }

  History run() && {
    for (std::optional<Time> next = now_; next && !is_looping(); next = next_time()) {
      now_ = *next;
      play_due_events();
      carry_out(scheduler_.cycle(now_));
    }
    return close();
  }

 private:
  using State = Ledger::State;

  struct Departure {
    Time time;
    int member;
    std::optional<Time> run_start;  // It is void once that run is broken off.
    int restarts = 0;

    auto operator<=>(const Departure&) const = default;
  };

  bool is_looping() const { return barren_evictions_ > kMostBarrenEvictions; }

  bool is_void(const Departure& departure) const {
    const int member = departure.member;
    if (!departure.run_start) return ledger_.state(member) == State::kGone;
    return ledger_.state(member) != State::kWorking || departure.restarts != restarts_[member] ||
           ledger_.since(member) != departure.run_start;
  }

  std::optional<Time> next_time() {
    while (!departures_.empty() && is_void(departures_.top())) departures_.pop();
    std::optional<Time> next;
    if (!departures_.empty()) next = departures_.top().time;
    if (arrived_ < arrivals_.size())
      next = earliest(next, scenario_.members[arrivals_[arrived_]].arrives);
    if (changed_ < scenario_.changes.size())
      next = earliest(next, scenario_.changes[changed_].time);
    if (wake_at_ && (next || *wake_at_ <= moved_at_ + kReplayPatience))
      next = earliest(next, wake_at_);
    if (!next || (scenario_.stops_at_end && *next > scenario_.end)) return std::nullopt;
    return std::max(*next, now_);
  }

  void play_due_events() {
    for (; changed_ < scenario_.changes.size() && scenario_.changes[changed_].time <= now_;
         ++changed_)
      change(scenario_.changes[changed_].event);
    for (; arrived_ < arrivals_.size() && scenario_.members[arrivals_[arrived_]].arrives <= now_;
         ++arrived_)
      arrive(arrivals_[arrived_]);
    for (; !departures_.empty() && departures_.top().time <= now_; departures_.pop()) {
      if (!is_void(departures_.top())) depart(departures_.top().member);
    }
  }

  void change(const Event& event) {
    ledger_.observe(event, now_);
    const auto* node = std::get_if<Node>(&event);
    server_.apply(node != nullptr ? agents_.with_own_holders(*node) : event);
    moved_at_ = now_;
    const auto* deleted = std::get_if<NodeDeleted>(&event);
    for (int member = 0; deleted != nullptr && member < std::ssize(restarts_); ++member) {
      // One that was there all along goes when the recording says.
      const bool stays = restarts_[member] == 0 && !scenario_.members[member].first_node.empty();
      if (is_bound(member) && !stays && ledger_.node_name(member) == deleted->name) evict(member);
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

  void create(int member) {
    Pod pod = current_pod(member);
    members_by_uid_[pod.uid] = member;
    server_.apply(std::move(pod));
  }

  void remove(int member) {
    std::string uid = current_pod(member).uid;
    if (members_by_uid_.erase(uid) > 0) server_.apply(PodDeleted{std::move(uid)});
  }

  void arrive(int member) {
    const JobMember& own = scenario_.members[member];
    ledger_.arrive(member, now_);
    if (own.withdrawn) departures_.push({*own.withdrawn, member});
    if (own.first_node.empty()) {
      create(member);
    } else {
      members_by_uid_[own.pod->uid] = member;
      seat(member, own.first_node, own.pod->started);
    }
    moved_at_ = now_;
    barren_evictions_ = 0;
  }

  void seat(int member, const std::string& node, Time started) {
    Pod pod = current_pod(member);
    pod.node_name = node;
    pod.started = started;
    server_.apply(std::move(pod));
    for (const int starter : ledger_.bind(member, node, now_)) {
      const JobMember& own = scenario_.members[starter];
      const Duration done =
          now_ == scenario_.begin && restarts_[starter] == 0 ? own.head_start : Duration::zero();
      if (own.duration)
        departures_.push({now_ + *own.duration - done, starter, now_, restarts_[starter]});
    }
  }

  void depart(int member) {
    const JobMember& own = scenario_.members[member];
    const ScenarioJob& job = scenario_.jobs[own.job];
    free_gpus(member);
    const bool has_worked = ledger_.state(member) == State::kWorking;
    if (ledger_.leave(member, now_)) {
      for (int i = 0; i < job.members; ++i) remove(job.first_member + i);
      if (progress_) progress_(++jobs_over_);
    } else if (has_worked) {
      // It stays as a finished pod, or the engine would take the gang for broken.
      Pod pod = current_pod(member);
      pod.node_name = ledger_.node_name(member);
      pod.phase = PodPhase::kSucceeded;
      server_.apply(std::move(pod));
    } else {
      remove(member);
    }
    moved_at_ = now_;
    barren_evictions_ = 0;
  }

  void free_gpus(int member) {
    if (is_bound(member)) agents_.stop(ledger_.node_name(member), current_pod(member).key());
  }

  void evict(int member) {
    free_gpus(member);
    remove(member);
    ledger_.evict(member, now_);
    ++restarts_[member];
    create(member);
  }

  void carry_out(const Plan& plan) {
    for (const Bind& bind : plan.binds) {
      const auto found = members_by_uid_.find(bind.pod.uid);
      if (found == members_by_uid_.end()) continue;
      if (!bind.pod.queue.empty())
        ledger_.outcome(scenario_.members[found->second].job).queue = bind.pod.queue;
      seat(found->second, bind.node, now_);
    }
    agents_.start(plan.binds);
    bool has_news = !plan.evictions.empty();
    for (const Preparation& write : plan.preparations) {
      server_.carry_out(write);
      has_news = true;
    }
    for (const Eviction& eviction : plan.evictions) {
      ++barren_evictions_;
      for (const Victim& victim : eviction.victims) {
        const auto found = members_by_uid_.find(victim.pod.uid);
        if (found != members_by_uid_.end()) evict(found->second);
      }
    }
    if (!plan.binds.empty()) moved_at_ = now_;
    // Confirmed binds may let others follow at once. A mere alarm must let the time move on.
    wake_at_ = has_news || !plan.binds.empty() ? now_ : plan.wake_at;
    if (!has_news && plan.binds.empty() && wake_at_ && *wake_at_ <= now_)
      wake_at_ = now_ + std::chrono::seconds(1);
  }

  History close() {
    for (const Wait& wait : scheduler_.waiting()) {
      const auto found = members_by_uid_.find(wait.pod.uid);
      if (found == members_by_uid_.end()) continue;
      JobOutcome& job = ledger_.outcome(scenario_.members[found->second].job);
      job.why_waiting = wait.status.message;
      if (!wait.pod.queue.empty()) job.queue = wait.pod.queue;
    }
    History history = std::move(ledger_).close(scenario_.stops_at_end ? scenario_.end : moved_at_);
    for (const QueueReport& queue : scheduler_.stats().queues)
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
  Scheduler scheduler_;
  NodeAgents agents_;
  StandInServer server_{scheduler_};
  Ledger ledger_;

  std::vector<int> arrivals_;  // The members, in the order of time.
  size_t arrived_ = 0;
  size_t changed_ = 0;
  std::priority_queue<Departure, std::vector<Departure>, std::greater<>> departures_;
  std::vector<int> restarts_;  // By member.
  absl::flat_hash_map<std::string, int> members_by_uid_;

  Time now_;
  Time moved_at_;
  std::optional<Time> wake_at_;
  int barren_evictions_ = 0;
  size_t jobs_over_ = 0;
};

}  // namespace

History replay(const Scenario& scenario, SchedulerOptions options, const ReplayProgress& progress) {
  return Replayer(scenario, std::move(options), progress).run();
}

}  // namespace platoon
