#include "console/answers.h"

#include <absl/container/flat_hash_map.h>

#include "console/cluster_map.h"

namespace platoon::console {
namespace {

JobSurvey survey_of(const Moment& moment, const SurveyOptions& how) {
  return moment.news ? jobs_as_told(moment.snapshot, *moment.news)
                     : survey_jobs(moment.snapshot, moment.options(), how);
}

Json job_json(const JobRow& job) {
  Json row;
  row["name"] = job.name;
  row["queue"] = job.queue;
  row["user"] = job.user;
  row["state"] = to_string(job.state);
  row["gpus"] = job.gpus;
  row["pods"] = job.pods.size();
  row["nodes"] = job.nodes;
  row["created"] = json_of(job.created);
  row["started"] = json_of(job.started);
  row["place"] = job.place;
  row["reason"] = job.reason;
  row["message"] = job.message;
  return row;
}

bool is_new(const JobRow& job, size_t first_pod) {
  return !job.pods.empty() && job.pods.back() >= first_pod;
}

// For the jobs with a pod from `first_pod` on that have yet to start.
Json forecast_json(const JobSurvey& survey, const Snapshot& snapshot, size_t first_pod) {
  absl::flat_hash_map<std::string, const JobRow*> owners;
  for (const JobRow& job : survey.jobs) {
    for (const size_t pod : job.pods) owners[snapshot.pods[pod].key()] = &job;
  }
  Json starts = Json::object();
  for (const JobRow& job : survey.jobs) {
    if (job.state == Explanation::State::kRunning || !is_new(job, first_pod)) continue;
    Json& start = starts[job.name];
    if (!job.starts_by) continue;
    std::map<std::string, int> victims;
    for (const std::string& pod : job.victims) {
      const auto owner = owners.find(pod);
      ++victims[owner == owners.end() ? pod : owner->second->name];
    }
    start = {{"time", json_of(job.starts_by)}, {"nodes", job.nodes}, {"victims", victims}};
  }
  return {{"starts", std::move(starts)}, {"assumptions", survey.assumptions}};
}

}  // namespace

std::string status_answer(const Feed::Status& status) {
  return text_of({{"kind", status.kind},
                  {"title", status.title},
                  {"namespace", status.ns},
                  {"isOneNamespace", status.is_one_namespace},
                  {"version", status.version},
                  {"problem", status.problem},
                  {"from", json_of(status.from)},
                  {"until", json_of(status.until)},
                  {"mostManifestBytes", kMostManifestBytes}});
}

std::string cluster_answer(const Moment& moment) {
  const JobSurvey survey = survey_of(moment, {.forecasts = false});
  Json cluster = {{"now", json_of(survey.now)}, {"warnings", moment.snapshot.warnings}};
  for (const char* list : {"jobs", "nodes", "holds", "gpuResources"}) cluster[list] = Json::array();
  for (const JobRow& job : survey.jobs) cluster["jobs"].push_back(job_json(job));
  if (!moment.news) add_map(moment, survey, cluster);
  return text_of(cluster);
}

std::string forecast_answer(const Moment& moment, const std::stop_token& stop) {
  return text_of(forecast_json(survey_of(moment, {.stop = stop}), moment.snapshot, 0));
}

std::string trial_answer(const Trial& trial, const std::stop_token& stop) {
  const Snapshot& snapshot = trial.moment.snapshot;
  const JobSurvey survey = survey_of(trial.moment, {.stop = stop});
  Json answer = forecast_json(survey, snapshot, trial.first_pod);
  answer["now"] = json_of(survey.now);
  answer["warnings"] = snapshot.warnings;
  Json& jobs = answer["jobs"] = Json::array();
  for (const JobRow& job : survey.jobs) {
    if (is_new(job, trial.first_pod)) jobs.push_back(job_json(job));
  }
  return text_of(answer);
}

Result<std::string> job_answer(const std::string& name, const Moment& moment,
                               const std::stop_token& stop) {
  return (moment.news ? explain_as_told(name, moment.snapshot, *moment.news)
                      : explain(name, moment.snapshot, moment.options, {false, stop}))
      .map([](const Explanation& found) { return to_json(found); });
}

}  // namespace platoon::console
