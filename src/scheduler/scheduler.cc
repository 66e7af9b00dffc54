#include "scheduler/scheduler.h"

#include <algorithm>

#include "scheduler/engine.h"

namespace platoon {

Scheduler::Scheduler(SchedulerOptions options)
    : engine_(std::make_unique<Engine>(std::move(options))) {}
Scheduler::~Scheduler() = default;

void Scheduler::apply(Event event) {
  std::visit([&](auto& alternative) { engine_->apply(std::move(alternative)); }, event);
}

Plan Scheduler::cycle(Time now) { return engine_->cycle(now); }
void Scheduler::catch_up(Time now) {
  engine_->now_ = now;
  engine_->catch_up();
}
void Scheduler::idle() { engine_->idle(); }
std::vector<Wait> Scheduler::waiting() { return engine_->reporter_.all(); }
GpuUsage Scheduler::gpu_usage() const { return engine_->cluster_.gpu_usage(); }

std::vector<Scheduler::Rating> Scheduler::rate(const Pod& pod) {
  const Cluster& cluster = engine_->cluster_;
  const TrackedPod copy{pod};
  const Pod* const alone = &copy;
  const std::shared_ptr<const ShapeEvaluator> evaluator = engine_->pod_cache_.evaluator_for(pod);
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
  const Cluster& cluster = engine_->cluster_;
  const NodeId id = cluster.find(std::string(name));
  return id == kNoNode || !cluster.exists(id) ? nullptr : &cluster.state(id);
}

const Pod* Scheduler::find_pod(const std::string& uid) const {
  return engine_->pod_cache_.find(uid);
}

Stats Scheduler::stats() const {
  Stats stats{.usage = gpu_usage(), .queues = engine_->queues_.report()};
  stats.holds = {
      {"permit", engine_->at_permit_.size()}, {"seats", 0}, {"victims", 0}, {"reservation", 0}};
  for (const auto& [key, hold] : engine_->holds_.all()) {
    ++stats.holds[hold.kind == Hold::Kind::kSeats     ? "seats"
                  : hold.kind == Hold::Kind::kVictims ? "victims"
                                                      : "reservation"];
  }
  stats.broken_gangs = engine_->healer_.broken_gangs();
  for (const Group* group : engine_->reporter_.waiting()) {
    Stats::Count& count = stats.waiting[reason_of(*group)];
    ++count.groups;
    count.pods += static_cast<int>(std::ranges::count_if(group->pods, &TrackedPod::awaits_bind));
    if (group->account == nullptr) continue;
    const auto queue =
        std::ranges::find(stats.queues, group->account->spec.name,
                          [](const QueueReport& report) { return report.spec.name; });
    if (queue == stats.queues.end()) continue;
    ++queue->waiting_jobs;
    queue->longest_wait = std::max(queue->longest_wait, engine_->now_ - group->complete_since);
  }
  return stats;
}

}  // namespace platoon
