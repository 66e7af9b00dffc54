#include "scheduler/state/run_times.h"

#include <algorithm>
#include <set>

namespace platoon {
namespace {

constexpr size_t kMostSamples = 64;
constexpr Duration kEndlessAge = std::chrono::days(7);
constexpr Duration kRequeueMemory = std::chrono::days(90);

bool is_service(const Pod& pod) {
  return pod.controller &&
         (pod.controller->kind == "ReplicaSet" || pod.controller->kind == "StatefulSet" ||
          pod.controller->kind == "ReplicationController" || pod.controller->kind == "Deployment");
}

std::string queue_name(const TrackedPod& pod) {
  return pod.charged_to == nullptr ? "" : pod.charged_to->spec.name;
}

}  // namespace

std::optional<Duration> declared_runtime(const TrackedPod& pod) {
  return pod.runtime || pod.charged_to == nullptr ? pod.runtime
                                                  : pod.charged_to->spec.default_runtime;
}

std::optional<Duration> stated_runtime(const TrackedPod& pod) {
  const std::optional<Duration> declared = declared_runtime(pod);
  if (pod.charged_to == nullptr || !pod.charged_to->spec.max_runtime) return declared;
  return std::min(declared.value_or(Duration::max()), *pod.charged_to->spec.max_runtime);
}

std::optional<Duration> stated_runtime(const Group& group) {
  Duration longest{};
  for (const TrackedPod* pod : group.ready) {
    const std::optional<Duration> runtime = stated_runtime(*pod);
    if (!runtime) return std::nullopt;
    longest = std::max(longest, *runtime);
  }
  return longest;
}

bool has_stated_end(const TrackedPod& pod, Time now) {
  return pod.terminating || stated_runtime(pod) >= now - pod.started;
}

// A start takes time too, which a job's author does not count.
std::optional<Duration> promised_runtime(const TrackedPod& pod) {
  if (pod.charged_to == nullptr || !pod.charged_to->spec.is_shortest_first || !pod.runtime)
    return std::nullopt;
  return *pod.runtime + std::max<Duration>(*pod.runtime / 10, std::chrono::minutes(1));
}

std::string job_identity(const TrackedPod& pod) {
  if (pod.group != nullptr && pod.group->membership) return pod.group->key;
  return pod.controller ? pod.controller->uid : pod.key();
}

GpuAmount job_gpus(const TrackedPod& pod, const Cluster& cluster) {
  if (pod.group == nullptr) return cluster.gpus_of(pod);
  GpuAmount sum;
  for (const TrackedPod* member : pod.group->pods) sum += cluster.gpus_of(*member);
  return sum;
}

void RunTimes::note_end(TrackedPod& pod, const Cluster& cluster) {
  if (!pod.is_own || !pod.is_placed() || pod.terminating || is_service(pod)) return;
  // A gang counts once, when its first member ends.
  if (pod.group != nullptr && pod.group->history.has_ended) return;
  if (pod.group != nullptr) pod.group->history.has_ended = true;
  ending_.push_back({{queue_name(pod), job_gpus(pod, cluster).ceil()}, pod.started});
}

void RunTimes::advance(Time now) {
  // The order of the events must not matter.
  std::ranges::sort(ending_);
  for (const auto& [likeness, started] : ending_) add_sample(likeness, now - started);
  ending_.clear();
}

void RunTimes::add_sample(const Likeness& likeness, Duration runtime) {
  auto& [latest, sorted, sum] = ended_[likeness];
  latest.push_back(runtime);
  sum += runtime;
  sorted.insert(std::ranges::upper_bound(sorted, runtime), runtime);
  if (latest.size() <= kMostSamples) return;
  sorted.erase(std::ranges::lower_bound(sorted, latest.front()));
  sum -= latest.front();
  latest.pop_front();
}

void RunTimes::remember(EngineMemory& memory) const {
  for (const auto& [like, samples] : ended_)
    memory.like_jobs.push_back(
        {like.first, like.second, {samples.latest.begin(), samples.latest.end()}});
  for (const auto& [job, at] : displaced_at_) {
    const auto requeued = requeued_.find(job);
    memory.displaced.push_back(
        {job, at, requeued == requeued_.end() ? "" : requeued->second.replaced_by});
  }
}

void RunTimes::recall(const EngineMemory& memory) {
  *this = {};
  for (const auto& [queue, gpus, runtimes] : memory.like_jobs) {
    for (const Duration runtime : runtimes) add_sample({queue, gpus}, runtime);
  }
  for (const auto& [job, at, replaced_by] : memory.displaced) {
    displaced_at_[job] = at;
    if (!replaced_by.empty()) requeued_[job] = {at, replaced_by};
  }
}

std::optional<Time> RunTimes::expected_end(const TrackedPod& pod, GpuAmount job_gpus,
                                           Time now) const {
  if (pod.seems_endless || pod.belongs_to_node()) return std::nullopt;
  const Duration age = std::max(now - pod.started, Duration::zero());
  // One that has overrun its declaration is like one without.
  const std::optional<Duration> declared = declared_runtime(pod);
  const bool is_on_time = declared >= age;
  const bool is_endless = !is_on_time && (is_service(pod) || age > kEndlessAge);
  // An eviction that has not been seen yet may still be refused or withdrawn.
  if (pod.terminating && !(is_endless && pod.is_being_evicted))
    return std::max(pod.leaves_by.value_or(pod.evict_at), now);
  if (is_endless) return std::nullopt;
  if (declared && is_on_time) return pod.started + *declared;

  const auto like = ended_.find({queue_name(pod), job_gpus.ceil()});
  if (like != ended_.end()) {
    const std::vector<Duration>& sorted = like->second.sorted;
    const auto longer = std::ranges::upper_bound(sorted, age);
    if (longer != sorted.end()) return pod.started + longer[(sorted.end() - longer) / 2];
  }
  return now + age;
}

Duration RunTimes::usual(const Group& group) const {
  const auto like = ended_.find({group.queue == nullptr ? "" : group.queue->spec.name, group.gpus});
  return like == ended_.end() ? Duration::zero()
                              : like->second.sum / std::ssize(like->second.latest);
}

void RunTimes::note_eviction(const Group& taker, std::span<const TrackedPod* const> victims,
                             std::span<const TrackedPod* const> overdue, Time now) {
  if (overdue.empty() && !spares_overdue(taker)) return;
  std::erase_if(requeued_,
                [&](const auto& entry) { return entry.second.at + kRequeueMemory < now; });
  std::erase_if(displaced_at_,
                [&](const auto& entry) { return entry.second + kRequeueMemory < now; });
  std::set<std::string> overdue_jobs;
  for (const TrackedPod* pod : overdue) overdue_jobs.insert(job_identity(*pod));
  const Requeued by{now, job_identity(**taker.pods.begin())};
  for (const TrackedPod* pod : victims) {
    const std::string job = job_identity(*pod);
    evicting_[pod->uid] = {job, overdue_jobs.contains(job), by};
  }
}

std::optional<std::string> RunTimes::confirm_eviction(const std::string& uid) {
  const auto victim = evicting_.extract(uid);
  if (!victim) return std::nullopt;
  const auto& [job, is_overdue, by] = victim.mapped();
  displaced_at_[job] = by.at;
  if (is_overdue) requeued_[job] = by;
  return job;
}

bool RunTimes::spares_overdue(const Group& group) const {
  return !displaced_at_.empty() && displaced_at_.contains(job_identity(**group.pods.begin()));
}

const RunTimes::Requeued* RunTimes::requeued(const TrackedPod& pod) const {
  if (requeued_.empty()) return nullptr;
  const auto found = requeued_.find(job_identity(pod));
  return found == requeued_.end() ? nullptr : &found->second;
}

}  // namespace platoon
