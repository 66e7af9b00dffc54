#include "scheduler/scheduler.h"

#include <algorithm>

#include "scheduler/engine/engine.h"

namespace platoon {

Scheduler::Scheduler(SchedulerOptions options)
    : engine_(std::make_unique<Engine>(std::move(options))) {}
Scheduler::Scheduler(SchedulerOptions options, const EngineSnapshot& snapshot)
    : Scheduler(std::move(options)) {
  engine_->restore(snapshot);
}

Scheduler::~Scheduler() = default;

std::shared_ptr<const EngineSnapshot> Scheduler::snapshot() const { return engine_->snapshot(); }

void Scheduler::apply(Event event) {
  std::visit([&](auto& alternative) { engine_->apply(std::move(alternative)); }, event);
}

Plan Scheduler::cycle(Time now) { return engine_->cycle(now, Work::kUnbounded); }
Plan Scheduler::step(Time now) { return engine_->cycle(now, engine_->options_.thresholds.slice); }
int64_t Scheduler::work() const { return engine_->state_.cluster.work().done(); }
void Scheduler::catch_up(Time now) { engine_->catch_up(now); }
void Scheduler::idle() { engine_->idle(); }
std::vector<Wait> Scheduler::waiting() { return engine_->reporter_.all(); }
std::vector<std::string> Scheduler::line() { return engine_->line(); }
std::vector<PodReport> Scheduler::pods() const { return engine_->pod_reports(); }
Contents Scheduler::contents() const { return engine_->contents(); }
EngineMemory Scheduler::memory() const { return engine_->memory(); }
std::vector<PastUse> Scheduler::past_use() const { return engine_->past_use(); }
UsageReport Scheduler::take_usage() { return engine_->take_usage(); }
GpuUsage Scheduler::gpu_usage() const { return engine_->state_.cluster.gpu_usage(); }

std::vector<Scheduler::Rating> Scheduler::rate(const Pod& pod) {
  const Cluster& cluster = engine_->state_.cluster;
  const TrackedPod copy{pod};
  const Pod* const alone = &copy;
  const std::shared_ptr<const ShapeEvaluator> evaluator = engine_->state_.pods.evaluator_for(pod);
  const std::vector<Rules> rules = rules_for({&alone, 1}, evaluator->profile(), cluster);
  const Index::View view = engine_->index_.view(evaluator->profile().network, {});
  const Ranking& ranking =
      engine_->index_.ranking(evaluator, view, rules.empty() ? Rules() : rules[0]);
  std::vector<Rating> ratings;
  Ranking::Cursor cursor(ranking, kWholeCluster);
  for (DomainId id = cursor.next(); id != kNoDomain; id = cursor.next()) {
    ratings.push_back({cluster.state(ranking.tree()[id].node).node().name,
                       ranking.best_score(id) / kPointsPerWeight});
  }
  return ratings;
}

const NodeState* Scheduler::find_node(std::string_view name) const {
  const Cluster& cluster = engine_->state_.cluster;
  const NodeId id = cluster.find(std::string(name));
  return id == kNoNode || !cluster.exists(id) ? nullptr : &cluster.state(id);
}

const Pod* Scheduler::find_pod(const std::string& uid) const {
  return engine_->state_.pods.find(uid);
}

std::optional<Duration> Scheduler::runtime_of(const std::string& uid) const {
  const TrackedPod* pod = engine_->state_.pods.find(uid);
  return pod == nullptr ? std::nullopt : declared_runtime(*pod);
}

Stats Scheduler::stats() const {
  Stats stats{.usage = gpu_usage(), .queues = engine_->queues_.report()};
  stats.holds["permit"] = static_cast<int>(engine_->at_permit_.size());
  stats.holds[kSearchHold.name] = 0;
  engine_->state_.health.report(stats);
  stats.yields = engine_->yields_;
  stats.given_up = engine_->given_up_;
  for (const auto& action : engine_->actions_) {
    for (const HoldKind* kind : action->hold_kinds()) stats.holds[kind->name] = 0;
    action->report(stats);
  }
  for (const Hold* hold : engine_->state_.holds.all()) ++stats.holds[hold->kind->name];
  for (const auto& [group, told] : engine_->reporter_.waiting()) {
    Stats::Count& count = stats.waiting[reason_of(*group)];
    ++count.groups;
    count.pods += static_cast<int>(std::ranges::count_if(group->pods, &TrackedPod::awaits_bind));
    if (group->queue == nullptr) continue;
    const std::string& name = group->queue->spec.name;
    const auto queue = std::ranges::partition_point(
        stats.queues, [&](const QueueReport& report) { return report.spec.name < name; });
    if (queue == stats.queues.end() || queue->spec.name != name) continue;
    ++queue->waiting_jobs;
    queue->longest_wait =
        std::max(queue->longest_wait, engine_->state_.now - group->complete_since);
  }
  return stats;
}

}  // namespace platoon
