#include "replay/capacity/planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "replay/capacity/size_search.h"
#include "replay/replay.h"

namespace platoon {
namespace {

// One that was evicted and has not come back has not started either.
bool has_started(const JobOutcome& job) { return job.start && !job.is_waiting; }

// The one that the jobs ask for most. GPUs from claims count under any of these names.
std::string asked_gpu_resource(const Scenario& scenario) {
  std::string most(kNvidiaGpu);
  int64_t most_asked = 0;
  for (const std::string& name : scenario.gpu_resources) {
    int64_t asked = 0;
    for (const JobMember& member : scenario.members)
      asked += amount_of(member.pod->demand.requests, name) > 0 ? member.gpus : 0;
    if (asked > most_asked) std::tie(most, most_asked) = std::tie(name, asked);
  }
  return most;
}

std::string obstacle_to_guarantees(const Scenario& scenario, const SchedulerOptions& options) {
  if (!options.has_queues) return "No guarantees were tried: the plugin Queues is off.";
  for (const TimedEvent& timed : scenario.changes) {
    const auto* change = std::get_if<ObjectChange>(&timed.event);
    if (change != nullptr && change->is<QueueSpec>())
      return "No other guarantees were tried: the queues come from objects in the cluster.";
  }
  for (const QueueSpec& queue : options.policy.queues) {
    for (const auto& [resource, amount] : queue.guaranteed) {
      if (resource.find('@') != std::string::npos)
        return "No other guarantees were tried: the configured ones are by GPU model.";
    }
  }
  return "";
}

class CapacityPlanner {
 public:
  CapacityPlanner(const Scenario& scenario, const Fleet& fleet, const CapacityQuestion& question)
      : scenario_(scenario),
        fleet_(fleet),
        question_(question),
        least_(std::max(fleet.pinned(), 1)),
        plan_{.target = question.target, .gpu_resource = asked_gpu_resource(scenario)} {}

  Result<CapacityPlan> run() && {
    const int most = question_.most_nodes;
    TriedSizes tried;
    // The largest size shows which jobs can run at all. If it misses, the given one may still meet.
    if (meets(most, GuaranteeRule::kAsConfigured)) tried[most] = true;
    const int given = std::min(fleet_.given(), most);
    tried[given] = meets(given, GuaranteeRule::kAsConfigured);
    plan_.answer = plan_.as_configured = search(std::move(tried), GuaranteeRule::kAsConfigured);
    if (needs_.size() > 1 && plan_.why_no_guarantees.empty()) try_guarantees();
    if (error_) return fail(*error_);
    return std::move(plan_);
  }

 private:
  // A rule is searched only if it does with a node less than the best so far.
  void try_guarantees() {
    budget_ = plan_.trials.size() + kMostReplaysOfSearch;
    for (const GuaranteeRule rule :
         {GuaranteeRule::kQueuesAlone, GuaranteeRule::kSmallFirst, GuaranteeRule::kProportional}) {
      if (rule == GuaranteeRule::kQueuesAlone && !configured_.empty()) continue;
      const int size = plan_.answer ? plan_.trials[*plan_.answer].nodes - 1 : question_.most_nodes;
      if (size < least_ || !may_go_on()) return;
      const std::optional<size_t> found = search({{size, meets(size, rule)}}, rule);
      if (found && plan_.trials[*found].nodes <= size) plan_.answer = found;
    }
  }

  bool may_go_on() {
    plan_.is_cut_short |= plan_.trials.size() >= budget_;
    return !error_ && plan_.trials.size() < budget_;
  }

  std::optional<size_t> search(TriedSizes tried, GuaranteeRule rule) {
    while (const std::optional<int> size = next_size(tried, least_, question_.most_nodes)) {
      if (!may_go_on()) break;
      tried[*size] = meets(*size, rule);
    }
    const std::optional<int> safe = safe_size(tried);
    return safe ? find(*safe, rule) : std::nullopt;
  }

  std::optional<size_t> find(int nodes, GuaranteeRule rule) const {
    for (size_t i = 0; i < plan_.trials.size(); ++i) {
      if (plan_.trials[i].nodes == nodes && plan_.trials[i].rule == rule) return i;
    }
    return std::nullopt;
  }

  bool meets(int nodes, GuaranteeRule rule) {
    if (const std::optional<size_t> known = find(nodes, rule)) return plan_.trials[*known].meets;
    Result<SchedulerOptions> options = question_.make_options();
    if (!options) {
      error_ = options.error();
      return false;
    }
    SizeTrial trial{nodes, fleet_.gpus(nodes), rule, options->policy.queues};
    if (rule != GuaranteeRule::kAsConfigured) {
      options->policy.queues = trial.queues = with_guarantees(
          trial.queues, guarantees_by(rule, needs_, trial.gpus), plan_.gpu_resource);
    }
    if (plan_.trials.empty()) {
      configured_ = trial.queues;
      plan_.why_no_guarantees = obstacle_to_guarantees(scenario_, *options);
    }
    const History history = replay(fleet_.resized(nodes), *std::move(options));
    if (plan_.trials.empty()) learn_from_largest(history);
    judge(history, trial);
    plan_.trials.push_back(std::move(trial));
    if (question_.on_trial) question_.on_trial(plan_.trials.size(), plan_.trials.back());
    return plan_.trials.back().meets;
  }

  void learn_from_largest(const History& history) {
    can_start_.resize(scenario_.jobs.size());
    for (size_t i = 0; i < history.jobs.size(); ++i) can_start_[i] = has_started(history.jobs[i]);
    needs_ = needs_alone(scenario_, history, question_.target);
    if (needs_.size() < 2) plan_.why_no_guarantees.clear();
  }

  // A trace goes on until nothing more can start. At a recording's end a job may only be in line.
  bool is_shut_out(size_t index, const JobOutcome& outcome, int64_t gpus) const {
    const ScenarioJob& job = scenario_.jobs[index];
    return can_start_[index] && (!scenario_.stops_at_end || (job.was_running && !outcome.start) ||
                                 (job.members == job.minimum && job.gpus > gpus));
  }

  void judge(const History& history, SizeTrial& trial) const {
    trial.ending = history.ending;
    std::map<std::string, std::vector<Duration>> by_queue;
    for (size_t i = 0; i < history.jobs.size(); ++i) {
      const ScenarioJob& job = scenario_.jobs[i];
      const JobOutcome& outcome = history.jobs[i];
      const Duration wait = has_started(outcome) ? *outcome.start - job.submit : kEndlessWait;
      // A job that ran at the start had its wait before, so it can only count against a size.
      if (job.was_running && wait <= question_.target) continue;
      by_queue[outcome.queue].push_back(wait);
      if (wait != kEndlessWait) continue;
      trial.unstarted.push_back(
          {i,
           outcome.why_waiting.empty() ? "It was deleted before it started" : outcome.why_waiting,
           is_shut_out(i, outcome, trial.gpus)});
    }
    for (const auto& [queue, waits] : by_queue) {
      trial.waits.push_back({queue, static_cast<int>(waits.size()),
                             static_cast<int>(std::ranges::count(waits, kEndlessWait)),
                             p95_of(waits), std::ranges::max(waits)});
    }
    std::ranges::stable_sort(trial.waits, std::greater(), &QueueWaits::p95);
    std::ranges::stable_sort(trial.unstarted, std::greater(), [&](const UnstartedJob& own) {
      return std::pair(own.is_shut_out, scenario_.jobs[own.job].gpus);
    });
    trial.meets = history.ending == History::Ending::kDone && trial.p95() <= question_.target &&
                  !trial.shuts_out();
  }

  const Scenario& scenario_;
  const Fleet& fleet_;
  const CapacityQuestion& question_;
  const int least_;
  CapacityPlan plan_;
  size_t budget_ = kMostReplaysOfSearch;
  std::optional<Error> error_;
  std::vector<QueueSpec> configured_;
  std::vector<bool> can_start_;  // By job, on the largest size.
  GpusByQueue needs_;
};

}  // namespace

Result<CapacityPlan> plan_capacity(const Scenario& scenario, const Fleet& fleet,
                                   const CapacityQuestion& question) {
  if (fleet.given() == 0) return fail("no node has a GPU, so there is none to add or take away");
  if (std::ranges::all_of(scenario.jobs, &ScenarioJob::was_running))
    return fail("no job waits or arrives in the recording, so it has no waits to plan for");
  if (question.most_nodes < fleet.pinned()) {
    return fail(fmt::format("--max-nodes: pods are pinned to {} nodes, so no size is smaller",
                            fleet.pinned()));
  }
  return CapacityPlanner(scenario, fleet, question).run();
}

}  // namespace platoon
