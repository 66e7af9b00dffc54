#include "explain/forecast.h"

#include <fmt/core.h>

#include "explain/wording.h"
#include "model/text.h"
#include "model/workload.h"
#include "scheduler/move_history.h"
#include "scheduler/work.h"

namespace platoon {
namespace {

constexpr int64_t kForecastWork = 5'000 * Work::kPerMillisecond;

SchedulerOptions for_forecast(SchedulerOptions options) {
  options.adopt_all_pods = true;
  options.tells_waits = false;
  return options;
}

}  // namespace

Snapshot snapshot_of(const Scheduler& scheduler, Time now) {
  Contents all = scheduler.contents();
  // With a KindAccess another engine would wait for answers that only this one gets.
  std::erase_if(all.objects, [](const ObjectChange& one) {
    return one.is<KindAccess>() || one.is<MoveHistory>();
  });
  all.objects.push_back(ObjectChange::of("", scheduler.memory()));
  all.objects.push_back(ObjectChange::of("", UsageReport{now, {}, scheduler.past_use()}));
  return {std::move(all.nodes), std::move(all.pods), std::move(all.objects), now};
}

Forecast::Forecast(const Snapshot& snapshot, SchedulerOptions options)
    : cluster_(for_forecast(std::move(options)), {.start = snapshot.now}) {
  cluster_.load(snapshot);
  cycle();
  for (const Pod& pod : snapshot.pods) {
    if (!pod.node_name.empty() && pod.phase == PodPhase::kActive) end_in_time(pod);
  }
  while (!cluster_.is_settled()) cycle();
}

// A gang's queue, which may state its run time, is known only after a cycle.
void Forecast::end_in_time(const Pod& pod) {
  const Time now = cluster_.now();
  const Time start = std::max(pod.started, pod.created);
  const std::optional<Duration> runtime = scheduler().runtime_of(pod.uid);
  std::optional<Time> end;
  // One that has overrun its time may run for any time.
  if (runtime && start + *runtime >= now) end = start + *runtime;
  if (pod.terminating) end = earliest(end, pod.leaves_by.value_or(std::max(pod.evict_at, now)));
  if (!end) {
    newly_endless_ += pod.belongs_to_node() ? 0 : 1;
    return;
  }
  const auto finish = [this, uid = pod.uid, is_deleted = pod.terminating] {
    if (is_deleted) {
      cluster_.apply(PodDeleted{uid});
    } else {
      cluster_.complete_pod(uid);
    }
  };
  const auto is_gone = [this, uid = pod.uid, created = pod.created] {
    const Pod* known = cluster_.server().find_pod(uid);
    return known == nullptr || known->created != created;
  };
  cluster_.schedule({*end, finish, is_gone});
}

void Forecast::cycle() {
  const Plan plan = cluster_.decide();
  if (pods_.empty()) pods_ = scheduler().pods();
  for (const Eviction& eviction : plan.evictions) {
    for (const Victim& victim : eviction.victims) {
      victims_[eviction.beneficiary].insert(victim.pod.key());
      evicted_.insert(victim.pod.uid);
      const Pod* pod = cluster_.server().find_pod(victim.pod.uid);
      if (pod != nullptr && (pod->controller || eviction.cause == Eviction::Cause::kMove))
        successors_.push_back(successor_of(*pod, cluster_.now() + Duration(1)));
    }
  }
  cluster_.carry_out(plan);
  for (const Bind& bind : plan.binds) {
    if (!evicted_.contains(bind.pod.uid))
      starts_.try_emplace(bind.pod.uid, Start{cluster_.now(), bind.node});
    if (const Pod* pod = cluster_.server().find_pod(bind.pod.uid)) end_in_time(*pod);
  }
}

void Forecast::run(const std::function<bool()>& is_enough) {
  const int64_t end = scheduler().work() + kForecastWork;
  while (!is_enough()) {
    endless_ += std::exchange(newly_endless_, 0);
    has_given_up_ = scheduler().work() > end;
    if (has_given_up_ || (successors_.empty() && !cluster_.advance())) return;
    for (Pod& pod : std::exchange(successors_, {})) cluster_.apply(std::move(pod));
    cycle();
  }
}

std::vector<std::string> Forecast::assumptions() const {
  std::vector<std::string> all = {"No new job comes, and pods run for as long as they declare."};
  if (endless_ > 0) {
    all.push_back(fmt::format("No end is known for {}, which it takes to run for ever.",
                              number_of(endless_, "pod")));
  }
  if (!evicted_.empty())
    all.emplace_back("Evicted pods leave at once, and those with a controller start over.");
  if (has_given_up_)
    all.push_back("It looks no further than " + time_text(cluster_.now()) + ", to bound its cost.");
  return all;
}

}  // namespace platoon
