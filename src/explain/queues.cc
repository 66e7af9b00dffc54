#include "explain/queues.h"

#include <algorithm>
#include <map>

#include "explain/subject.h"
#include "sim/virtual_cluster.h"

namespace platoon {
namespace {

using QueueReports = std::map<std::string, QueueReport>;

QueueReports reports_of(const Scheduler& scheduler) {
  QueueReports reports;
  for (QueueReport& report : scheduler.stats().queues) reports[report.spec.name] = report;
  return reports;
}

// The engine counts GPU-hours as time passes, so it sees each pod start when it did.
void replay_starts(VirtualCluster& cluster, const Snapshot& snapshot) {
  std::map<Time, std::vector<const Pod*>> starts;
  for (const Pod& pod : snapshot.pods) {
    if (!is_pending(pod))
      starts[std::min(std::max(pod.started, pod.created), snapshot.now)].push_back(&pod);
  }
  for (const auto& [time, pods] : starts) {
    cluster.advance_to(time);
    for (const Pod* pod : pods) cluster.apply(*pod);
    cluster.decide();
  }
  cluster.advance_to(snapshot.now);
  cluster.decide();
}

// A job that the engine would start at once is still waiting in the snapshot.
void count_waits(const std::vector<PodRef>& pods, const Snapshot& snapshot, QueueReports& reports) {
  std::map<std::string_view, Time> created;
  for (const Pod& pod : snapshot.pods) created[pod.uid] = pod.created;
  std::map<std::pair<std::string, std::string>, Time> complete_since;
  for (const PodRef& pod : pods) {
    Time& since = complete_since[{pod.queue, job_of(pod)}];
    since = std::max(since, created[pod.uid]);
  }
  for (const auto& [job, since] : complete_since) {
    for (auto queue = reports.find(job.first); queue != reports.end();
         queue = reports.find(queue->second.spec.parent)) {
      ++queue->second.waiting_jobs;
      queue->second.longest_wait = std::max(queue->second.longest_wait, snapshot.now - since);
    }
  }
}

void add_queue_rows(const QueueReports& reports, const std::string& parent, int depth,
                    std::vector<QueueRow>& rows) {
  for (const auto& [name, report] : reports) {
    if (report.spec.parent != parent) continue;
    rows.push_back({report, depth});
    add_queue_rows(reports, name, depth + 1, rows);
  }
}

}  // namespace

std::vector<QueueRow> survey_queues(const Snapshot& snapshot, const OptionsFactory& options) {
  SchedulerOptions own = options();
  own.adopt_all_pods = true;
  own.tells_waits = false;
  own.policy.evicts = false;
  // Without any queue the engine keeps no accounts.
  const bool has_objects =
      own.has_queues && std::ranges::any_of(snapshot.objects, &ObjectChange::is<QueueSpec>);
  if (own.policy.queues.empty() && !has_objects)
    own.policy.queues.push_back({std::string(QueueSpec::kDefault)});
  VirtualCluster cluster(std::move(own), {});
  Scheduler& scheduler = cluster.scheduler();
  for (const ObjectChange& change : snapshot.objects) {
    if (!change.is<UsageReport>()) cluster.apply(change);
  }
  for (const Node& node : snapshot.nodes) cluster.apply(node);
  replay_starts(cluster, snapshot);
  QueueReports reports = reports_of(scheduler);

  for (const ObjectChange& change : snapshot.objects) {
    if (change.is<UsageReport>()) cluster.apply(change);
  }
  // Shares follow demand, so they are read with the waiting pods in.
  for (const Pod& pod : snapshot.pods) {
    if (is_pending(pod)) cluster.apply(pod);
  }
  std::vector<PodRef> waiting;
  for (Bind& bind : cluster.decide().binds) waiting.push_back(std::move(bind.pod));
  for (Wait& wait : scheduler.waiting()) waiting.push_back(std::move(wait.pod));
  for (const auto& [name, report] : reports_of(scheduler)) {
    reports[name].share_gpus = report.share_gpus;
    reports[name].fair_share_gpus = report.fair_share_gpus;
    reports[name].weight_scale = report.weight_scale;
  }
  count_waits(waiting, snapshot, reports);

  std::vector<QueueRow> rows;
  add_queue_rows(reports, "", 0, rows);
  return rows;
}

}  // namespace platoon
