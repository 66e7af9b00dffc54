#include "explain/explain.h"

#include <algorithm>
#include <array>

#include "explain/forecast.h"
#include "explain/subject.h"
#include "model/text.h"
#include "sim/device_gpus.h"

namespace platoon {
namespace {

constexpr std::array<std::string_view, 5> kWorkloadLabels = {
    "jobset.sigs.k8s.io/jobset-name", "leaderworkerset.sigs.k8s.io/name",
    "training.kubeflow.org/job-name", "ray.io/cluster", "volcano.sh/job-name"};

bool is_of_workload(const Pod& pod, const std::string& name) {
  return (pod.controller && pod.controller->name == name) || deployment_of(pod) == name ||
         std::ranges::any_of(kWorkloadLabels,
                             [&](std::string_view key) { return pod.labels.find(key) == name; });
}

void describe_settled(const std::vector<const Pod*>& pods, const std::set<std::string>& uids,
                      const Simulation& run, Explanation& result) {
  std::set<std::string> nodes;
  std::set<std::string> jobs;
  for (const Pod* pod : pods) {
    if (pod->phase == PodPhase::kActive && !pod->node_name.empty()) nodes.insert(pod->node_name);
  }
  result.state = nodes.empty() ? Explanation::State::kFinished : Explanation::State::kRunning;
  for (const Placement& placement : run.placements) {
    if (!uids.contains(placement.bind.pod.uid)) continue;
    result.state = Explanation::State::kStarts;
    nodes.insert(placement.bind.node);
    jobs.insert(job_of(placement.bind.pod));
  }
  for (const Eviction& eviction : run.preemptions) {
    if (!jobs.contains(eviction.beneficiary)) continue;
    for (const Victim& victim : eviction.victims) result.preempts.push_back(victim.pod.key());
    result.notice = std::max(result.notice, eviction.notice);
  }
  for (const PodMove& move : run.moves) {
    if (!jobs.contains(move.beneficiary)) continue;
    result.moves.push_back(move.pod.key());
    result.notice = std::max(result.notice, move.notice);
  }
  result.nodes.assign(nodes.begin(), nodes.end());
}

void find_place(const Simulation& run, Explanation& result) {
  result.ahead = line_of(run.line, run.pending, result.name);
  result.line_length = static_cast<int>(result.ahead.size());
  result.ahead.erase(std::ranges::find(result.ahead, result.name), result.ahead.end());
  result.place = static_cast<int>(result.ahead.size()) + 1;
  result.is_in_line = std::ssize(line_of(run.line, run.pending)) == result.line_length;
}

void forecast_start(const std::set<std::string>& uids, const Snapshot& snapshot,
                    SchedulerOptions options, Explanation& result) {
  Forecast forecast(snapshot, std::move(options));
  size_t seen = 0;
  forecast.run([&] {
    if (std::exchange(seen, forecast.starts().size()) == forecast.starts().size()) return false;
    for (const std::string& uid : uids) {
      if (const auto start = forecast.starts().find(uid); start != forecast.starts().end())
        result.starts_by = earliest(result.starts_by, start->second.time);
    }
    return result.starts_by.has_value();
  });
  result.assumptions = forecast.assumptions();
}

// For a job that waits for something else: how many members the free room would take.
std::optional<int> fit_by_itself(const Subject& subject, Scene scene, const Simulation& run,
                                 int members) {
  std::map<std::string, std::string> nodes;
  for (const Placement& placement : run.placements)
    nodes[placement.bind.pod.uid] = placement.bind.node;
  for (const ObjectChange& claim : run.claims) scene.snapshot.objects.push_back(claim);
  for (Pod& pod : scene.snapshot.pods) {
    if (const auto found = nodes.find(pod.uid); found != nodes.end()) pod.node_name = found->second;
    if (subject.has(pod.uid)) pod.gates.clear();
  }
  std::erase_if(scene.snapshot.pods,
                [&](const Pod& pod) { return is_pending(pod) && !subject.has(pod.uid); });
  scene.policy = {.evicts = false};
  std::erase_if(scene.snapshot.objects,
                [](const ObjectChange& change) { return change.is<QueueSpec>(); });
  std::optional<Wait> wait = subject.wait_in(subject.run(scene));
  if (const std::optional<Change> step = wait ? unblock(subject, scene, *wait) : std::nullopt) {
    step->apply(scene);
    wait = subject.wait_in(subject.run(scene));
  }
  if (!wait) return members;
  const auto* share = wait->diagnosis->find<cause::PodsFit>();
  return share != nullptr ? std::optional(share->fit) : std::nullopt;
}

}  // namespace

std::vector<const Pod*> pods_named(const std::string& target, const Snapshot& snapshot) {
  const std::string ns = target.substr(0, target.find('/'));
  const std::string name = target.substr(target.find('/') + 1);
  const GangCatalog catalog(snapshot.objects);
  const std::array<std::function<bool(const Pod&)>, 3> ways = {
      [&](const Pod& pod) { return catalog.job_of(pod) == target; },
      [&](const Pod& pod) { return pod.name == name; },
      [&](const Pod& pod) { return !name.empty() && is_of_workload(pod, name); }};
  std::vector<const Pod*> pods;
  for (const auto& matches : ways) {
    for (const Pod& pod : snapshot.pods) {
      if (pod.ns == ns && matches(pod)) pods.push_back(&pod);
    }
    if (!pods.empty()) break;
  }
  return pods;
}

Result<std::vector<const Pod*>> find_target(const std::string& target, const Snapshot& snapshot) {
  std::vector<const Pod*> pods = pods_named(target, snapshot);
  if (pods.empty())
    return fail("there is no pod, gang or workload with pods named " + quote_text(target));
  return pods;
}

Result<Explanation> explain(const std::string& target, const Snapshot& snapshot,
                            const OptionsFactory& options, const SurveyOptions& how) {
  const Result<std::vector<const Pod*>> named = find_target(target, snapshot);
  if (!named) return fail(named.error());
  const std::vector<const Pod*>& pods = *named;
  std::set<std::string> uids;
  for (const Pod* pod : pods) uids.insert(pod->uid);
  const Simulation run = simulate(snapshot, options());
  Explanation result{.name = target, .now = snapshot.now};
  const auto first = std::ranges::find_if(
      run.pending, [&](const Wait& wait) { return uids.contains(wait.pod.uid); });
  if (first == run.pending.end()) {
    describe_settled(pods, uids, run, result);
    return result;
  }

  result.name = job_of(first->pod);
  result.reason = to_string(first->status.reason);
  result.message = first->status.message;
  result.queue = first->pod.queue;
  std::set<std::string> waiting;
  std::set<std::string> others;
  for (const Wait& wait : run.pending) {
    if (job_of(wait.pod) == result.name) {
      waiting.insert(wait.pod.uid);
    } else if (uids.contains(wait.pod.uid)) {
      others.insert(job_of(wait.pod));
    }
  }
  result.other_jobs.assign(others.begin(), others.end());
  find_place(run, result);
  if (how.forecasts) forecast_start(waiting, snapshot, options(), result);

  const Subject subject(result.name, std::move(waiting), snapshot, options, how.stop);
  Scene scene{snapshot, options().policy};
  state_device_gpus(scene.snapshot, options());
  const auto* share = first->diagnosis->find<cause::PodsFit>();
  result.members = share != nullptr ? share->needed : subject.minimum(scene);
  result.fit = share != nullptr ? share->fit : fit_by_itself(subject, scene, run, result.members);
  result.suggestions = find_remedies(subject, scene, run);
  return result;
}

}  // namespace platoon
