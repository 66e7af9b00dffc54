#include "live/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <array>
#include <cmath>
#include <map>
#include <set>

namespace platoon {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

constexpr std::array kCauses = {"preemption", "reclaim", "rollback", "evacuation", "move"};
constexpr std::array kReasons = {
    WaitReason::kUnschedulable,   WaitReason::kWaitingForMembers, WaitReason::kWaitingForQuota,
    WaitReason::kWaitingForTurn,  WaitReason::kWaitingForPermit,  WaitReason::kWaitingForNodes,
    WaitReason::kSchedulingGated, WaitReason::kUnsupported,       WaitReason::kSchedulerError};

Histogram::BucketBoundaries doubling(double first, int count) {
  Histogram::BucketBoundaries bounds;
  for (int i = 0; i < count; ++i) bounds.push_back(std::ldexp(first, i));
  return bounds;
}

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// kube-scheduler's queue for a pod that waits for this reason.
const char* upstream_queue(WaitReason reason) {
  if (reason == WaitReason::kSchedulingGated) return "gated";
  return reason == WaitReason::kSchedulerError ? "backoff" : "unschedulable";
}

}  // namespace

struct Metrics::Families {
  Family<Counter>& counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Family<Gauge>& gauge(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  }
  Family<Histogram>& histogram(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  Family<Gauge>& leading =
      gauge("leader_election_master_status", "1 while this process leads, else 0.");
  Family<Counter>& requests = counter("rest_client_requests_total", "Writes to the API server.");
  Family<Counter>& attempts = counter("scheduler_schedule_attempts_total",
                                      "Pods bound, given a new cause to wait, or failed to bind.");
  Family<Gauge>& pending = gauge("scheduler_pending_pods", "Pods that wait.");
  Histogram& pod_wait = histogram("platoon_pod_wait_seconds", "From a pod's creation to its bind.")
                            .Add({}, doubling(0.01, 25));
  Counter& preemptions =
      counter("scheduler_preemption_attempts_total", "Preemptions planned.").Add({});
  Histogram& victims = histogram("scheduler_preemption_victims", "Victims of one preemption.")
                           .Add({}, doubling(1, 7));
  Histogram& cycles = histogram("platoon_cycle_duration_seconds", "Time of one step of the engine.")
                          .Add({}, doubling(0.0001, 17));
  Counter& yields =
      counter("platoon_search_yields_total", "Times that a long search let other jobs go on.")
          .Add({});
  Family<Counter>& given_up = counter("platoon_searches_given_up_total",
                                      "Searches that reached their limit without an answer.");
  Family<Histogram>& gang_wait = histogram(
      "platoon_gang_wait_seconds", "From the creation of a gang's last member to its start.");
  Family<Gauge>& pending_gangs = gauge("platoon_pending_gangs", "Gangs and lone pods that wait.");
  Gauge& broken =
      gauge("platoon_broken_gangs", "Gangs that have started and are below their minimum.").Add({});
  Family<Counter>& repairs = counter("platoon_gang_repairs_total", "What became of broken gangs.");
  Family<Counter>& evictions = counter("platoon_evictions_total", "Pods evicted.");
  Family<Gauge>& holds = gauge("platoon_holds", "Gangs for which room is kept.");
  Counter& idle_time = counter("platoon_reservation_idle_gpu_seconds_total",
                               "GPU time that reservations have left idle.")
                           .Add({});
  Gauge& idle_budget = gauge("platoon_reservation_idle_budget_gpu_seconds",
                             "GPU time that reservations may still leave idle.")
                           .Add({});
  Counter& conflicts = counter("platoon_conflicts_total",
                               "Pods that a kubelet rejected because another had their room.")
                           .Add({});
  Counter& rejections =
      counter("platoon_kubelet_rejections_total", "Pods that a kubelet rejected for any cause.")
          .Add({});
  Family<Counter>& set_aside = counter("platoon_node_set_aside_total",
                                       "Times that a node was set aside for rejecting pods.");
  Family<Gauge>& sick_nodes =
      gauge("platoon_unhealthy_nodes", "Nodes that NodeHealth treats apart.");
  Gauge& over_limit = gauge("platoon_nodes_over_exclusion_limit",
                            "Nodes that a monitor wants excluded, and that are not.")
                          .Add({});
  Counter& faults = counter("platoon_node_faults_total", "Times that a node has failed.").Add({});
  Gauge& gpus = gauge("platoon_gpus", "GPUs in the cluster.").Add({});
  Gauge& allocated = gauge("platoon_gpus_allocated", "GPUs that pods have.").Add({});
  Gauge& utilization =
      gauge("platoon_gpu_utilization_ratio", "Allocated GPUs over all GPUs.").Add({});
  Gauge& fragmentation =
      gauge("platoon_gpu_fragmentation_ratio", "The share of idle GPUs on the nodes in use.")
          .Add({});
  Gauge& free_nodes = gauge("platoon_free_nodes", "GPU nodes with no GPU in use.").Add({});
  std::array<Family<Gauge>*, 5> by_queue = {
      &gauge("platoon_queue_gpus", "GPUs that a queue uses."),
      &gauge("platoon_queue_share_gpus", "GPUs that a queue deserves."),
      &gauge("platoon_queue_fair_share_gpus", "A queue's fair share, with the present demand."),
      &gauge("platoon_queue_waiting_jobs", "Gangs and lone pods that wait in a queue."),
      &gauge("platoon_queue_longest_wait_seconds", "The wait so far of a queue's oldest job.")};
  Family<Counter>& gpu_time =
      counter("platoon_queue_gpu_seconds_total", "GPU time that a queue has used.");
  Family<Counter>& shadow =
      counter("platoon_shadow_placements_total",
              "In a dry run, pods that another scheduler put on the same or on a different node.");
  Family<Counter>& reloads =
      counter("platoon_config_reloads_total", "Changes of the configuration file.");
  Family<Gauge>& failing_states =
      gauge("platoon_stored_state_failing", "1 while a ConfigMap cannot be read or written.");

  std::set<std::string> queues;
  std::set<std::string> nodes;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {
  // A series that starts at 0 shows its first increase.
  for (const char* cause : kCauses) families_->evictions.Add({{"cause", cause}});
  for (const char* outcome : {"repaired", "rolled_back", "left_short"})
    families_->repairs.Add({{"outcome", outcome}});
  for (const char* result : {"success", "error"}) families_->reloads.Add({{"result", result}});
  set_stats({});
}

Metrics::~Metrics() = default;

std::string Metrics::text() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

void Metrics::set_leading(const std::string& lease, bool is_leading) {
  families_->leading.Add({{"name", lease}}).Set(is_leading ? 1 : 0);
}
void Metrics::count_cycle(double seconds) { families_->cycles.Observe(seconds); }
void Metrics::count_eviction(Eviction::Cause cause) {
  families_->evictions.Add({{"cause", kCauses[static_cast<size_t>(cause)]}}).Increment();
}
void Metrics::count_shadow(bool agrees) {
  families_->shadow.Add({{"node", agrees ? "same" : "different"}}).Increment();
}
void Metrics::set_state_failing(const std::string& topic, bool is_failing) {
  families_->failing_states.Add({{"topic", topic}}).Set(is_failing ? 1 : 0);
}

void Metrics::count_reload(bool has_succeeded) {
  families_->reloads.Add({{"result", has_succeeded ? "success" : "error"}}).Increment();
}

void Metrics::count_request(std::string_view method, int status) {
  families_->requests
      .Add({{"method", std::string(method)},
            {"code", status == 0 ? "<error>" : std::to_string(status)}})
      .Increment();
}

void Metrics::count_bind(const Bind& bind, bool has_succeeded) {
  families_->attempts
      .Add({{"profile", bind.pod.profile}, {"result", has_succeeded ? "scheduled" : "error"}})
      .Increment();
  if (has_succeeded) families_->pod_wait.Observe(seconds(bind.waited));
}

void Metrics::count_plan(const Plan& plan) {
  constexpr size_t kMostNodesNamed = 100;
  Families& all = *families_;
  std::map<std::pair<std::string_view, std::string_view>, Duration> gangs;
  for (const Bind& bind : plan.binds) {
    if (bind.pod.group.empty() || !bind.starts_group) continue;
    Duration& wait = gangs.try_emplace({bind.pod.group, bind.pod.queue}, bind.waited).first->second;
    wait = std::min(wait, bind.waited);
  }
  for (const auto& [gang, wait] : gangs)
    all.gang_wait.Add({{"queue", std::string(gang.second)}}, doubling(0.25, 21))
        .Observe(seconds(wait));
  for (const Wait& wait : plan.waits) {
    if (wait.status.reason == WaitReason::kUnschedulable)
      all.attempts.Add({{"profile", wait.pod.profile}, {"result", "unschedulable"}}).Increment();
  }
  for (const Eviction& eviction : plan.evictions) {
    if (!has_taker(eviction.cause)) continue;
    all.preemptions.Increment();
    all.victims.Observe(static_cast<double>(eviction.victims.size()));
  }
  for (const Notice& notice : plan.notices) {
    using Kind = Notice::Kind;
    if (notice.kind == Kind::kRepaired) all.repairs.Add({{"outcome", "repaired"}}).Increment();
    if (notice.kind == Kind::kRolledBack) all.repairs.Add({{"outcome", "rolled_back"}}).Increment();
    if (notice.kind == Kind::kLeftShort) all.repairs.Add({{"outcome", "left_short"}}).Increment();
    if (notice.kind == Kind::kConflict) all.conflicts.Increment();
    if (notice.kind == Kind::kConflict || notice.kind == Kind::kRejected)
      all.rejections.Increment();
    if (notice.kind != Kind::kNodeSetAside) continue;
    if (all.nodes.size() < kMostNodesNamed) all.nodes.insert(notice.node);
    all.set_aside.Add({{"node", all.nodes.contains(notice.node) ? notice.node : "(other)"}})
        .Increment();
  }
}

void Metrics::set_stats(const Stats& stats) {
  Families& all = *families_;
  std::map<std::string, int> pods = {{"active", 0}};
  for (const WaitReason reason : kReasons) {
    const Stats::Count count =
        stats.waiting.contains(reason) ? stats.waiting.at(reason) : Stats::Count();
    all.pending_gangs.Add({{"reason", std::string(to_string(reason))}}).Set(count.groups);
    pods[upstream_queue(reason)] += count.pods;
  }
  for (const auto& [queue, count] : pods) all.pending.Add({{"queue", queue}}).Set(count);
  for (const auto& [kind, count] : stats.holds)
    all.holds.Add({{"kind", std::string(kind)}}).Set(count);
  all.yields.Increment(static_cast<double>(stats.yields) - all.yields.Value());
  for (const auto& [search, count] : stats.given_up) {
    Counter& counter = all.given_up.Add({{"search", std::string(search)}});
    counter.Increment(static_cast<double>(count) - counter.Value());
  }
  all.idle_time.Increment(stats.idle_gpu_seconds - all.idle_time.Value());
  all.idle_budget.Set(stats.idle_budget_gpu_seconds);
  const Stats::Health& health = stats.health;
  for (const auto& [state, count] : {std::pair("excluded", health.excluded),
                                     {"avoided", health.avoided},
                                     {"probation", health.on_probation},
                                     {"before_maintenance", health.before_maintenance}})
    all.sick_nodes.Add({{"state", state}}).Set(count);
  all.over_limit.Set(health.over_limit);
  all.faults.Increment(static_cast<double>(health.faults) - all.faults.Value());
  all.broken.Set(stats.broken_gangs);
  all.gpus.Set(stats.usage.gpus.as_double());
  all.allocated.Set(static_cast<double>(stats.usage.allocated.floor()));
  all.utilization.Set(stats.usage.utilization());
  all.fragmentation.Set(stats.usage.fragmentation());
  all.free_nodes.Set(static_cast<double>(stats.usage.free_nodes));

  std::set<std::string> gone = std::exchange(all.queues, {});
  for (const QueueReport& queue : stats.queues) {
    const prometheus::Labels labels = {{"queue", queue.spec.name}};
    const std::array values = {static_cast<double>(queue.gpus), queue.share_gpus,
                               queue.fair_share_gpus, static_cast<double>(queue.waiting_jobs),
                               seconds(queue.longest_wait)};
    for (size_t i = 0; i < values.size(); ++i) all.by_queue[i]->Add(labels).Set(values[i]);
    Counter& time = all.gpu_time.Add(labels);
    time.Increment(queue.gpu_hours * 3600 - time.Value());
    all.queues.insert(queue.spec.name);
    gone.erase(queue.spec.name);
  }
  for (const std::string& name : gone) {
    for (Family<Gauge>* family : all.by_queue) family->Remove(&family->Add({{"queue", name}}));
    all.gpu_time.Remove(&all.gpu_time.Add({{"queue", name}}));
    all.gang_wait.Remove(&all.gang_wait.Add({{"queue", name}}, doubling(0.25, 21)));
  }
}

}  // namespace platoon
