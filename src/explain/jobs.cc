#include "explain/jobs.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "explain/forecast.h"
#include "explain/subject.h"
#include "model/text.h"

namespace platoon {
namespace {

using JobState = Explanation::State;
using JobsByName = std::map<std::string, JobRow>;
using Uids = absl::flat_hash_set<std::string>;

void add_pod(JobRow& job, const Snapshot& snapshot, size_t index, double gpus) {
  const Pod& pod = snapshot.pods[index];
  job.pods.push_back(index);
  job.gpus += gpus;
  job.created = std::min(job.created, pod.created);
  if (pod.node_name.empty()) return;
  job.bound_gpus += gpus;
  job.state = std::min(job.state, JobState::kRunning);
  job.nodes.push_back(pod.node_name);
  job.started = earliest(job.started, std::max(pod.started, pod.created));
}

std::vector<JobRow> in_order(JobsByName&& by_name) {
  std::vector<JobRow> jobs;
  jobs.reserve(by_name.size());
  for (auto& [name, job] : by_name) {
    job.name = name;
    if (job.queue.empty()) job.queue = QueueSpec::kDefault;
    std::ranges::sort(job.nodes);
    job.nodes.erase(std::unique(job.nodes.begin(), job.nodes.end()), job.nodes.end());
    jobs.push_back(std::move(job));
  }
  std::ranges::stable_sort(jobs, {}, [](const JobRow& job) {
    return std::tuple(-static_cast<int>(job.state), job.place == 0, job.place);
  });
  return jobs;
}

// Other schedulers' pods count only if they have GPUs.
JobsByName jobs_in(const Snapshot& snapshot, const GangCatalog& catalog,
                   const std::vector<PodReport>& reports) {
  absl::flat_hash_map<std::string_view, const PodReport*> by_uid;
  for (const PodReport& report : reports) by_uid[report.pod.uid] = &report;
  JobsByName jobs;
  for (size_t i = 0; i < snapshot.pods.size(); ++i) {
    const Pod& pod = snapshot.pods[i];
    const auto found = by_uid.find(pod.uid);
    if (found == by_uid.end() || pod.phase != PodPhase::kActive) continue;
    const PodReport& report = *found->second;
    if (!report.is_own && report.gpus == 0) continue;
    // A pod that is being evicted has left its gang.
    JobRow& job = jobs[report.pod.group.empty() ? catalog.job_of(pod) : report.pod.group];
    job.queue = report.pod.queue.empty() ? pod.queue : report.pod.queue;
    if (job.queue.empty() && !report.is_own) job.queue = UsageAccount::kNoQueue;
    job.user = report.user;
    add_pod(job, snapshot, i, report.gpus);
  }
  return jobs;
}

// A gang that has its minimum does not wait, though its other members may.
bool has_minimum(const JobRow& job, const Snapshot& snapshot, const GangCatalog& catalog,
                 const Uids& at_once) {
  std::vector<const Pod*> pods;
  int placed = 0;
  for (const size_t index : job.pods) {
    const Pod& pod = *pods.emplace_back(&snapshot.pods[index]);
    placed += (!pod.node_name.empty() && !pod.terminating) || at_once.contains(pod.uid) ? 1 : 0;
  }
  return placed > 0 && placed >= catalog.minimum_of(pods);
}

void leave_the_line(JobRow& job) {
  job.state = job.started ? JobState::kRunning : JobState::kStarts;
  job.place = 0;
  if (!job.started) return;
  job.gpus = job.bound_gpus;
  job.starts_by.reset();
}

// A job starts with its first pod. Returns whether it does.
bool note_start(JobRow& job, const Snapshot& snapshot, const Forecast& forecast,
                const Uids& at_once) {
  std::optional<Time> first;
  for (const size_t index : job.pods) {
    const auto start = forecast.starts().find(snapshot.pods[index].uid);
    if (start == forecast.starts().end()) continue;
    // Of a job that has started in part, the question is when it goes on.
    if (job.state == JobState::kWaiting && at_once.contains(start->first)) continue;
    first = earliest(first, start->second.time);
    if (!job.started) job.nodes.push_back(start->second.node);
  }
  job.starts_by = first;
  return first.has_value();
}

}  // namespace

JobSurvey survey_jobs(const Snapshot& snapshot, SchedulerOptions options,
                      const SurveyOptions& how) {
  Forecast forecast(snapshot, std::move(options));
  Scheduler& scheduler = forecast.scheduler();
  JobSurvey survey{.now = snapshot.now, .holds = scheduler.memory().holds};
  for (const Node& node : snapshot.nodes) {
    if (const NodeState* state = scheduler.find_node(node.name))
      survey.nodes.push_back(state->node());
  }
  const GangCatalog catalog(snapshot.objects);
  JobsByName jobs = jobs_in(snapshot, catalog, forecast.pods());
  Uids at_once;
  for (const auto& [uid, start] : forecast.starts()) at_once.insert(uid);
  const std::vector<Wait> waits = scheduler.waiting();
  for (const Wait& wait : waits) {
    JobRow& job = jobs[job_of(wait.pod)];
    if (std::exchange(job.state, JobState::kWaiting) == JobState::kWaiting) continue;
    job.reason = to_string(wait.status.reason);
    job.message = wait.status.message;
  }
  int place = 0;
  for (const std::string& name : line_of(scheduler.line(), waits)) jobs[name].place = ++place;

  const size_t all = forecast.starts().size() + waits.size();
  if (how.forecasts) {
    forecast.run([&] { return forecast.starts().size() >= all || how.stop.stop_requested(); });
    survey.assumptions = forecast.assumptions();
  }
  for (auto& [name, job] : jobs) {
    if (job.state == JobState::kWaiting && has_minimum(job, snapshot, catalog, at_once)) {
      leave_the_line(job);
      if (job.started) continue;
    }
    if (note_start(job, snapshot, forecast, at_once) && job.state != JobState::kWaiting)
      job.state = JobState::kStarts;
    const auto victims = forecast.victims().find(name);
    if (job.starts_by && victims != forecast.victims().end())
      job.victims.assign(victims->second.begin(), victims->second.end());
  }
  // A pod that starts and is evicted within one moment is neither.
  std::erase_if(jobs, [](const auto& job) { return job.second.state == JobState::kFinished; });
  survey.jobs = in_order(std::move(jobs));
  return survey;
}

JobSurvey jobs_as_told(const Snapshot& snapshot, const NewsByUid& news) {
  const GangCatalog catalog(snapshot.objects);
  const std::vector<std::string> gpu_resources = default_gpu_resources();
  JobsByName jobs;
  for (size_t i = 0; i < snapshot.pods.size(); ++i) {
    const Pod pod = catalog.adopted(snapshot.pods[i]);
    // Only the scheduler knows its own names, but this one is hardly ever among them.
    const auto told = news.find(pod.uid);
    const bool is_foreign = pod.scheduler_name == "default-scheduler" &&
                            (told == news.end() || told->second.outlook.empty());
    const double gpus = gpus_in(pod.demand.requests, gpu_resources);
    if (pod.phase != PodPhase::kActive || (is_foreign && (pod.node_name.empty() || gpus == 0)))
      continue;
    JobRow& job = jobs[catalog.job_of(snapshot.pods[i])];
    job.user = pod.user_name();
    if (job.queue.empty()) job.queue = pod.queue;
    add_pod(job, snapshot, i, gpus);
    if (!pod.node_name.empty()) continue;
    job.state = JobState::kWaiting;
    if (told == news.end()) continue;
    const auto& [reason, message, outlook] = told->second;
    if (job.reason.empty()) std::tie(job.reason, job.message) = std::tie(reason, message);
    if (outlook.empty() || job.place > 0) continue;
    job.place = outlook.place;
    job.starts_by = outlook.starts_by;
    job.queue = outlook.queue;
  }
  for (auto& [name, job] : jobs) {
    if (job.state == JobState::kWaiting && has_minimum(job, snapshot, catalog, {}))
      leave_the_line(job);
  }
  JobSurvey survey{snapshot.now, in_order(std::move(jobs))};
  // Which queue a namespace has by default, only the scheduler knows.
  for (JobRow& job : survey.jobs) {
    if (job.place == 0 && job.queue == QueueSpec::kDefault &&
        catalog.adopted(snapshot.pods[job.pods[0]]).queue.empty())
      job.queue.clear();
  }
  survey.assumptions = {"No new job comes, and pods run for as long as they declare.",
                        "It is what the scheduler last wrote on the pods."};
  return survey;
}

Result<Explanation> explain_as_told(const std::string& target, const Snapshot& snapshot,
                                    const NewsByUid& news) {
  const Result<std::vector<const Pod*>> pods = find_target(target, snapshot);
  if (!pods) return fail(pods.error());
  const JobSurvey survey = jobs_as_told(snapshot, news);
  Explanation result{.name = target,
                     .state = JobState::kFinished,
                     .now = snapshot.now,
                     .assumptions = survey.assumptions,
                     .is_as_told = true};
  for (const JobRow& job : survey.jobs) {
    const auto is_named = [&](size_t i) {
      return std::ranges::count(*pods, &snapshot.pods[i]) > 0;
    };
    if (std::ranges::none_of(job.pods, is_named)) continue;
    if (result.state == JobState::kWaiting) {
      result.other_jobs.push_back(job.name);
      continue;
    }
    result.state = job.state;
    result.nodes.insert(result.nodes.end(), job.nodes.begin(), job.nodes.end());
    if (job.state != JobState::kWaiting) continue;
    result.name = job.name;
    result.reason = job.reason;
    result.message =
        job.reason.empty() ? "No scheduler has written a cause on its pods yet" : job.message;
    result.queue = job.queue;
    result.place = job.place;
    result.is_in_line = job.place > 0;
    result.members = static_cast<int>(job.pods.size());
    result.starts_by = job.starts_by;
  }
  return result;
}

}  // namespace platoon
