#include "faults/reservation_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace platoon::test {
namespace {

// A holder plans again at least this often.
constexpr int64_t kPlanPauseSeconds = 1800;

int free_gpus(const Scene& scene, int node, bool counts_promises) {
  int free = scene.nodes[node].size.gpus;
  for (const Scene::Pod& pod : scene.pods) {
    if (pod.node == node && (counts_promises || pod.stage != Scene::Stage::kPromised))
      free -= pod.size.gpus;
  }
  return free;
}

int count_idle_gpus(const View& view) {
  HeldGpus held;
  for (const auto& [pod, node] : view.reserved) held[node] += view.scene.pods[pod].size.gpus;
  int idle = 0;
  for (const auto& [node, gpus] : held)
    idle += std::clamp(free_gpus(view.scene, node, false), 0, gpus);
  return idle;
}

}  // namespace

std::string ReservationWatch::judge(const Witness& witness, const std::vector<Ruling>& rulings,
                                    const Coordinator& coordinator, Verdicts& verdicts) {
  const View& view = witness.last_view();
  const Scene& scene = view.scene;
  Held held;
  for (const auto& [pod, node] : view.reserved)
    held[scene.pods[pod].job][node] += scene.pods[pod].size.gpus;
  std::string wrong;
  bool has_evicted = false;
  // A reservation that is the same before and after the cycle was there all the time, unless it
  // gave way to a job and formed again.
  Held standing = held;
  std::erase_if(standing, [&](const auto& entry) {
    return !held_.contains(entry.first) || held_.at(entry.first) != entry.second;
  });
  for (const Ruling& ruling : rulings) {
    has_evicted = has_evicted || !ruling.choice.victims.empty();
    if (wrong.empty() && ruling.is_in_full && ruling.choice.victims.empty())
      wrong = judge_loans(witness, ruling, standing, verdicts);
    for (const int node : ruling.choice.nodes)
      std::erase_if(standing, [&](const auto& entry) { return entry.second.contains(node); });
  }
  std::erase_if(guests_, [&](const auto& entry) { return !held.contains(entry.first); });

  idle_gpu_seconds_ += static_cast<double>(idle_gpus_ * (scene.now - now_));
  if (wrong.empty() && held != held_)
    wrong =
        judge_change(view, held, coordinator.stats(), has_evicted, witness.has_spared(), verdicts);
  now_ = scene.now;
  held_ = std::move(held);
  idle_gpus_ = count_idle_gpus(view);
  const bool has_promises =
      std::ranges::count(scene.pods, Scene::Stage::kPromised, &Scene::Pod::stage) > 0;
  is_count_exact_ = is_count_exact_ && !view.misses_a_reservation &&
                    (held_.empty() || (view.is_exact && !has_promises && view.standbys.empty()));
  return wrong.empty() ? wrong : wrong + '\n' + scene.describe() + Shares(scene).describe();
}

std::string ReservationWatch::judge_loans(const Witness& witness, const Ruling& start,
                                          const Held& held, Verdicts& verdicts) {
  const Scene& scene = start.view.scene;
  const int queue = scene.jobs[start.job].queue;
  // It took its seats some cycles ago, and has waited for its devices since.
  if (scene.jobs[start.job].uses_claims) return "";
  for (const auto& [holder, nodes] : held) {
    if (holder == start.job) continue;
    const auto taken = std::ranges::find_if(nodes, [&](const auto& entry) {
      const auto gpus =
          std::ranges::count(start.choice.nodes, entry.first) * scene.pods[start.pods[0]].size.gpus;
      return gpus > 0 && gpus > free_gpus(scene, entry.first, true) - entry.second;
    });
    if (taken == nodes.end()) continue;
    ++verdicts["starts in held room"];
    // A job keeps the room, or the quota, that it has evicted for.
    bool has_cleared = false;
    for (int node = 0; node < std::ssize(scene.nodes); ++node) {
      has_cleared |= witness.had_promise(start.job, node) &&
                     (nodes.contains(node) || scene.queues[queue].limit[kGpus]);
    }
    const bool may_be_ahead =
        queue != scene.jobs[holder].queue && scene.jobs[start.job].reserved_since;
    if (has_cleared || may_be_ahead || may_yield(scene, holder, start)) continue;
    if (!may_lend(scene, holder, start.job)) {
      return fmt::format("reservation law 3: {} in the room of {}", start.describe(),
                         scene.jobs[holder].name);
    }
    const auto seat = std::ranges::find(start.choice.nodes, taken->first);
    for (const auto& [uid, pod] : start.view.pods) {
      if (pod == start.pods[seat - start.choice.nodes.begin()]) guests_[holder].insert(uid);
    }
  }
  return "";
}

std::string ReservationWatch::judge_change(const View& view, const Held& held, const Stats& stats,
                                           bool has_evicted, bool has_spared, Verdicts& verdicts) {
  if (is_count_exact_ && std::abs(stats.idle_gpu_seconds - idle_gpu_seconds_) > 0.5) {
    return fmt::format("reservation law 4: {} idle GPU-seconds are counted as {}",
                       idle_gpu_seconds_, stats.idle_gpu_seconds);
  }
  idle_gpu_seconds_ = stats.idle_gpu_seconds;
  is_count_exact_ = true;
  const Scene& scene = view.scene;
  for (const auto& [job, nodes] : held) {
    const bool is_first = holders_.insert(job).second;
    // An eviction later in the cycle has changed the shares.
    if (held_.contains(job) || !view.is_exact || has_evicted) continue;
    ++verdicts["new reservations"];
    const std::string& name = scene.jobs[job].name;
    // A victim that is spared at the end of the cycle changes them too.
    if (!has_spared && !may_reserve(scene, job))
      return "reservation law 1: " + name + " reserves beyond its share";
    if (waits_without_end(scene, job, nodes, scene.now))
      return "reservation law 2: " + name + " reserves against a job without an end";
    if (is_first && stats.idle_budget_gpu_seconds <= 0 && !may_be_outsized(scene, job))
      return "reservation law 4: " + name + " reserves while the budget is spent";
  }
  return "";
}

// Law 3. All guests have overrun by now.
bool ReservationWatch::could_evict_guests(const View& view, Scene scene, int holder) const {
  std::set<int> jobs;
  for (const auto& [uid, pod] : view.pods) {
    const Scene::Job& job = scene.jobs[scene.pods[pod].job];
    const Scene::Job& waiting = scene.jobs[holder];
    const bool steps_aside = job.accepts_eviction && !waiting.accepts_eviction &&
                             job.queue == waiting.queue && job.priority <= waiting.priority;
    if (steps_aside || (guests_.contains(holder) && guests_.at(holder).contains(uid)))
      jobs.insert(scene.pods[pod].job);
  }
  const Judge judge(view.scene, scene.next_pods(holder));
  std::vector<int> victims;
  for (const int job : jobs) {
    std::vector<int> more = scene.pods_of(job, Scene::Stage::kRunning);
    more.insert(more.end(), victims.begin(), victims.end());
    if (judge.protection_against(more).empty()) victims = std::move(more);
  }
  for (const int pod : victims) scene.pods[pod].stage = Scene::Stage::kLeaving;
  return Judge(scene, scene.next_pods(holder)).fits();
}

std::string ReservationWatch::judge_rest(const Witness& witness, Verdicts& verdicts) const {
  const View& view = witness.last_view();
  for (int job = 0; job < std::ssize(view.scene.jobs); ++job) {
    const std::vector<int> next = view.scene.next_pods(job);
    if (next.empty()) continue;
    ++verdicts["jobs that wait at rest"];
    // The room that others hold against it counts as taken.
    Scene scene = view.scene;
    bool is_held_back = false;
    bool is_limited = false;  // Perhaps by what spares take of a limit.
    for (const auto& [pod, node] : view.reserved) {
      const int holder = scene.pods[pod].job;
      if (holder == job || must_yield(view.scene, holder, job)) continue;
      scene.pods[pod].stage = Scene::Stage::kPromised;
      scene.pods[pod].node = node;
      is_held_back = true;
    }
    for (const Scene::Pod& standby : view.standbys) {
      const Scene::Job& owner = scene.jobs[standby.job];
      if (owner.queue == scene.jobs[job].queue && owner.priority < scene.jobs[job].priority)
        continue;
      scene.nodes[standby.node].size.gpus -= standby.size.gpus;
      is_held_back = true;
      is_limited |= owner.queue == scene.jobs[job].queue || scene.levels(owner.queue).size() > 1;
    }
    // The judge can only guess at guests, so they are asked for apart.
    for (Scene::Job& any : scene.jobs) any.reserved_since.reset();
    const std::string& name = scene.jobs[job].name;
    is_limited =
        is_limited && std::ranges::any_of(scene.levels(scene.jobs[job].queue), [&](int level) {
          return scene.queues[level].limit[kGpus].has_value();
        });
    if (!is_limited && Judge(scene, next).fits()) return "idle: " + name + " fits and waits";
    if (std::string owed = is_held_back ? "" : witness.what_is_owed(scene, job); !owed.empty())
      return owed;
    if (!held_.contains(job)) continue;
    ++verdicts["reservations at rest"];
    if (could_evict_guests(view, scene, job))
      return "reservation law 3: " + name + " does not evict its guests";
    if (waits_without_end(view.scene, job, held_.at(job), scene.now - kPlanPauseSeconds))
      return "reservation law 2: " + name + " still waits for a job without an end";
  }
  return "";
}

}  // namespace platoon::test
