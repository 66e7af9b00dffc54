#include "scheduler/state/usage/usage_meter.h"

#include <algorithm>

namespace platoon {
namespace {

// The members that end so soon after one was evicted have lost their work with it.
constexpr Duration kAftermath = std::chrono::minutes(10);

double gpu_seconds(int64_t millis, Duration span) {
  return static_cast<double>(millis) / GpuAmount::kMillisPerGpu *
         std::max(std::chrono::duration<double>(span).count(), 0.0);
}

std::string gang_name_of(const TrackedPod& pod) {
  return pod.group != nullptr ? pod.group->name() : "";
}

FinishedJob::Outcome outcome_of(const Pod& pod, bool is_disrupted) {
  using Outcome = FinishedJob::Outcome;
  if (is_disrupted) return Outcome::kEvicted;
  if (pod.phase == PodPhase::kSucceeded) return Outcome::kSucceeded;
  return pod.phase == PodPhase::kFailed && !pod.terminating ? Outcome::kFailed : Outcome::kDeleted;
}

}  // namespace

void UsageMeter::resume_from(Time until) {
  if (has_started_) return;
  floor_ = until;
  logged_until_ = until == Time::min() ? Time::max() : until;
}

void UsageMeter::observe(const TrackedPod* known, const Pod& pod) {
  if (pod.node_name.empty() || pod.phase == PodPhase::kActive) return;
  if (has_started_) {
    if (known != nullptr && known->is_placed()) note_end(*known, pod);
  } else if (pod.finished != Time::min()) {
    ended_before_.insert_or_assign(pod.uid, pod);
  }
}

void UsageMeter::observe_deletion(const TrackedPod* known, const std::string& uid) {
  ended_before_.erase(uid);
  if (has_started_ && known != nullptr && known->is_placed() && !known->node_name.empty())
    note_end(*known, *known);
}

void UsageMeter::note_end(const TrackedPod& known, const Pod& last) {
  End& end = ends_.emplace_back(End{known, gang_name_of(known)});
  end.pod.node_name = last.node_name;
  end.pod.phase = last.phase;
  end.pod.finished = last.finished;
  end.pod.was_disrupted = last.was_disrupted || known.is_being_evicted;
  if (auto entry = running_.extract(&known)) end.running = entry.mapped();
}

// Only now are their owners and groups known, which may name their queue and user.
void UsageMeter::note_earlier_ends() {
  for (auto& [uid, pod] : std::exchange(ended_before_, {})) {
    End& end = ends_.emplace_back(End{TrackedPod{std::move(pod)}});
    end.pod.started = std::max(end.pod.started, end.pod.created);
    if (const std::optional<Membership> gang = pods_.describe(end.pod))
      end.gang_name = end.pod.ns + '/' + gang->name;
  }
  std::ranges::stable_sort(ends_, {}, [](const End& end) { return end.pod.finished; });
}

std::vector<FinishedJob> UsageMeter::settle(Time now) {
  now_ = now;
  if (!has_started_) {
    has_started_ = true;
    floor_ = std::max(floor_, now - kLongestHistory);
    logged_until_ = std::min(logged_until_, now);
    note_earlier_ends();
  }
  for (const TrackedPod* pod : std::exchange(pods_.changes().bound, {})) {
    if (pod->stage != Stage::kBound || pod->node_name.empty() ||
        (!pod->is_own && cluster_.quota_gpus(pod->demand.requests).millis() == 0))
      continue;
    const auto [entry, is_new] = running_.try_emplace(pod);
    follow(*pod, gang_name_of(*pod), entry->second, is_new);
  }
  // A gang is over only once all its members are counted.
  for (End& end : ends_) {
    if (end.running) continue;
    end.running = Running();
    follow(end.pod, end.gang_name, *end.running, true);
  }
  std::vector<FinishedJob> finished;
  for (End& end : std::exchange(ends_, {})) close(end, finished);
  return finished;
}

UsageAccount UsageMeter::account_of(const TrackedPod& pod) const {
  const NodeId node = cluster_.find(pod.node_name);
  const std::string_view queue = pod.charged_to != nullptr ? pod.charged_to->spec.name
                                 : !pod.queue.empty()      ? std::string_view(pod.queue)
                                 : pod.is_own              ? QueueSpec::kDefault
                                                           : UsageAccount::kNoQueue;
  return {std::string(queue), pod.ns, pod.user_name(),
          node == kNoNode ? "" : std::string(cluster_.state(node).node().gpu_model)};
}

// For a pod that is new or has changed. From here on, its use goes to its present account.
void UsageMeter::follow(const TrackedPod& pod, const std::string& gang_name, Running& running,
                        bool is_new) {
  UsageAccount account = account_of(pod);
  // The node may have gone before its pods.
  if (!is_new && account.model.empty()) account.model = running.tally->first.model;
  const int64_t millis =
      std::max(cluster_.quota_gpus(pod.demand.requests).millis(), running.millis);
  const auto tally = tallies_.try_emplace(std::move(account)).first;
  catch_up(*tally);
  tally->second.millis += millis;
  ++tally->second.pods;
  if (is_new) {
    const bool has_ended = pod.finished != Time::min();
    charge(tally->first, millis, pod.started, has_ended ? std::min(pod.finished, now_) : now_);
    if (!gang_name.empty() || pod.former_gang != 0) running.gang = pod.job;
  } else {
    leave(running);
  }
  running.tally = tally;
  running.millis = millis;
  if (running.gang == 0) return;
  Gang& gang = gangs_[running.gang];
  gang.running += is_new ? 1 : 0;
  if (!gang_name.empty()) gang.so_far.name = gang_name;
  if (pod.was_disrupted) gang.disrupted_at = now_;
  if (pod.checkpoint <= now_) gang.checkpoint = std::max(gang.checkpoint, pod.checkpoint);
}

void UsageMeter::leave(const Running& running) {
  catch_up(*running.tally);
  running.tally->second.millis -= running.millis;
  if (--running.tally->second.pods == 0) tallies_.erase(running.tally);
}

void UsageMeter::close(End& end, std::vector<FinishedJob>& finished) {
  if (!end.running) return;
  const Running& running = *end.running;
  const TrackedPod& pod = end.pod;
  const UsageAccount account = running.tally->first;
  leave(running);
  const Time ended = pod.finished == Time::min() ? now_ : std::min(pod.finished, now_);

  Gang lone{.running = 1};
  Gang& gang = running.gang == 0 ? lone : gangs_[running.gang];
  if (pod.was_disrupted) gang.disrupted_at = now_;
  if (pod.checkpoint <= ended) gang.checkpoint = std::max(gang.checkpoint, pod.checkpoint);
  const bool is_disrupted = pod.was_disrupted || (pod.phase != PodPhase::kSucceeded &&
                                                  gang.disrupted_at > now_ - kAftermath);
  const Time saved = std::max(pod.started, gang.checkpoint);
  const double lost = is_disrupted ? gpu_seconds(running.millis, ended - saved) : 0;
  // A pod's own times are whole seconds, so one that is seen to end may seem to be before the
  // floor.
  const bool is_news = ended > logged_until_ || pod.is_placed();
  if (lost > 0 && (is_news || ended > floor_))
    days_[std::chrono::floor<std::chrono::days>(ended)][account].lost += lost;

  FinishedJob& job = gang.so_far;
  if (job.name.empty()) job.name = pod.key();
  job.uid = pod.uid;
  if (job.pods++ == 0 || running.millis > 0) job.account = account;
  job.outcome = std::max(job.outcome, outcome_of(pod, is_disrupted));
  job.seconds += {gpu_seconds(running.millis, ended - pod.started), lost};
  job.created = std::min(job.created, pod.created);
  job.started = std::min(job.started, pod.started);
  job.ended = std::max({job.ended, ended, pod.started});
  if (--gang.running > 0) return;
  if (pod.is_own && is_news) finished.push_back(std::move(job));
  gangs_.erase(running.gang);
}

void UsageMeter::catch_up(Tallies::value_type& tally) {
  charge(tally.first, tally.second.millis, tally.second.since, now_);
  tally.second.since = now_;
}

void UsageMeter::charge(const UsageAccount& account, int64_t millis, Time from, Time to) {
  for (from = std::max(from, floor_); millis > 0 && from < to;) {
    const Day day = std::chrono::floor<std::chrono::days>(from);
    const Time next = std::min<Time>(to, day + std::chrono::days(1));
    days_[day][account].used += gpu_seconds(millis, next - from);
    from = next;
  }
}

DailyUsage UsageMeter::take_days() {
  for (auto& tally : tallies_) catch_up(tally);
  return std::exchange(days_, {});
}

}  // namespace platoon
