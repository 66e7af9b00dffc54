#include "faults/held_room_laws.h"

#include <algorithm>

namespace platoon::test {
namespace {

using Stage = Scene::Stage;

constexpr int64_t kDay = 86'400;

int64_t first_created(const Scene& scene, int job) {
  int64_t first = scene.now;
  for (const int pod : scene.pods_of(job)) first = std::min(first, scene.pods[pod].created);
  return first;
}

bool has_waited_a_day(const Scene& scene, int job) {
  return std::ranges::all_of(scene.pods_of(job, Stage::kWaiting),
                             [&](int pod) { return scene.now - scene.pods[pod].created >= kDay; });
}

int64_t gpus_needed(const Scene& scene, int job) {
  int64_t sum = 0;
  for (const int pod : scene.next_pods(job)) sum += scene.amounts_of(pod, -1)[kGpus];
  return sum;
}

// Whether the holder's guarantee may wait only for a minimum run time to take the job's room.
bool may_reclaim_later(const Scene& scene, int holder, const Scene::Job& job) {
  const int queue = scene.jobs[holder].queue;
  const auto has_minimum = [](const Scene::Queue& any) {
    return any.min_runtime_before_reclaim > 0;
  };
  return job.queue != queue && !job.is_protected && !scene.jobs[holder].never_preempts &&
         (scene.min_runtime > 0 || std::ranges::any_of(scene.queues, has_minimum)) &&
         gpus_needed(scene, holder) <= Shares(scene).guarantee(queue)[kGpus];
}

// A pod that the holder might evict has an end too.
bool is_endless(const Scene& scene, const Scene::Pod& pod, int holder, int64_t at) {
  const Scene::Job& job = scene.jobs[pod.job];
  const Scene::Job& waiting = scene.jobs[holder];
  if (pod.stage != Stage::kRunning || job.accepts_eviction ||
      scene.inherited(job.queue, &Scene::Queue::max_runtime) ||
      (job.queue == waiting.queue && job.priority < waiting.priority) ||
      pod.started >= waiting.reserved_since.value_or(at))
    return false;
  const std::optional<int64_t> declared =
      job.runtime ? job.runtime : scene.inherited(job.queue, &Scene::Queue::default_runtime);
  const int64_t age = at - pod.started;
  return age > declared.value_or(0) && (job.is_service || age > 7 * kDay) &&
         !may_reclaim_later(scene, holder, job);
}

int64_t gpus_of_job(const Scene& scene, int job) {
  int64_t gpus = 0;
  for (const Scene::Pod& pod : scene.pods) gpus += pod.job == job ? pod.size.gpus * kUnit : 0;
  return gpus;
}

}  // namespace

bool may_reserve(const Scene& scene, int job) {
  if (has_waited_a_day(scene, job) || may_be_outsized(scene, job)) return true;
  const int queue = scene.jobs[job].queue;
  Amounts use{gpus_needed(scene, job)};
  for (const Scene::Pod& pod : scene.pods) {
    if (scene.jobs[pod.job].queue == queue && is_endless(scene, pod, job, scene.now))
      use[kGpus] += pod.size.gpus * kUnit;
  }
  const Shares shares(scene);
  return shares.borrowed(queue, use, kGpus) == 0 || shares.is_within_fair_share(queue, use, kGpus);
}

bool waits_without_end(const Scene& scene, int holder, const HeldGpus& held, int64_t since) {
  return std::ranges::any_of(held, [&](const auto& entry) {
    int left = scene.nodes[entry.first].size.gpus - entry.second;
    for (const Scene::Pod& pod : scene.pods) {
      if (pod.node == entry.first && is_endless(scene, pod, holder, since)) left -= pod.size.gpus;
    }
    return left < 0;
  });
}

bool may_lend(const Scene& scene, int holder, int guest) {
  const Scene::Job& job = scene.jobs[guest];
  if (job.runtime || scene.inherited(job.queue, &Scene::Queue::default_runtime) ||
      scene.inherited(job.queue, &Scene::Queue::max_runtime))
    return true;
  const Scene::Job& waiting = scene.jobs[holder];
  if (job.is_protected || waiting.never_preempts) return false;
  if (job.queue == waiting.queue) return job.accepts_eviction || job.priority < waiting.priority;
  return scene.queues[job.queue].is_reclaimable &&
         (job.accepts_eviction || Shares(scene).guarantee(waiting.queue)[kGpus] > 0);
}

bool may_yield(const Scene& scene, int holder, const Ruling& start) {
  const Scene::Job& job = scene.jobs[start.job];
  const auto running = std::ssize(scene.pods_of(start.job, Stage::kRunning));
  const bool is_half_bound =
      running > 0 && (running < job.minimum || scene.pods[start.pods[0]].is_leader);
  const Scene::Job& waiting = scene.jobs[holder];
  const bool may_be_earlier = waiting.replaced_by || job.submitted <= first_created(scene, holder);
  if (is_half_bound ||
      (job.queue == waiting.queue &&
       (job.priority > waiting.priority || (job.priority == waiting.priority && may_be_earlier))))
    return true;
  const Shares shares(scene);
  Usage usage = shares.usage();
  charge(usage, scene, start.pods[0], start.choice.nodes[0]);
  std::vector<int> levels = scene.levels_apart(job.queue, waiting.queue);
  levels.push_back(job.queue);
  Amounts with_holder = shares.usage()[waiting.queue];
  with_holder[kGpus] += gpus_needed(scene, holder);
  const bool is_holder_early = job.queue != waiting.queue &&
                               !shares.is_within_fair_share(waiting.queue, with_holder, kGpus) &&
                               2 * gpus_of_job(scene, start.job) >= gpus_needed(scene, holder);
  return std::ranges::any_of(levels, [&](int level) {
    return shares.borrowed(level, usage[level], kGpus) == 0 ||
           (is_holder_early && shares.is_within_fair_share(level, usage[level], kGpus));
  });
}

bool must_yield(const Scene& scene, int holder, int job) {
  const Scene::Job& taker = scene.jobs[job];
  const Scene::Job& waiting = scene.jobs[holder];
  if (taker.replaced_by == holder) return false;
  if (taker.queue == waiting.queue) {
    const bool is_earlier = !taker.replaced_by && scene.pods_of(job, Stage::kRunning).empty() &&
                            first_created(scene, job) < waiting.submitted;
    return taker.priority > waiting.priority || (taker.priority == waiting.priority && is_earlier);
  }
  const Shares shares(scene);
  return shares.usage()[taker.queue][kGpus] + gpus_needed(scene, job) <=
             shares.guarantee(taker.queue)[kGpus] &&
         gpus_needed(scene, holder) > shares.guarantee(waiting.queue)[kGpus];
}

bool may_be_outsized(const Scene& scene, int job) {
  const Usage usage = Shares(scene).usage();
  return usage[0][kGpus] - usage[scene.jobs[job].queue][kGpus] > 8 * gpus_needed(scene, job);
}

}  // namespace platoon::test
