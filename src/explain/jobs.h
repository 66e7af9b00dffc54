#pragma once

// The jobs that run or wait.

#include <map>
#include <string>
#include <vector>

#include "codec/pod_outlook.h"
#include "explain/explain.h"

namespace platoon {

// A gang, or a lone pod.
struct JobRow {
  std::string name;  // "namespace/name".
  std::string queue;
  std::string user;
  Explanation::State state = Explanation::State::kFinished;
  double gpus = 0;  // Of one that runs, without those of its spare members that wait.
  double bound_gpus = 0;
  std::vector<size_t> pods;        // Indexes into the snapshot's.
  std::vector<std::string> nodes;  // Where it runs, or would start.
  Time created = Time::max();
  std::optional<Time> started;

  // The rest is for one that has yet to start.
  int place = 0;  // From 1, or 0 if it is not in the line.
  std::string reason;
  std::string message;
  std::optional<Time> starts_by;
  std::vector<std::string> victims;  // The pods that would be evicted for it.

  std::string ns() const { return name.substr(0, name.find('/')); }
};

struct JobSurvey {
  Time now;
  // Those that run, then those that start at once, then the line, then those that are not in it.
  std::vector<JobRow> jobs;
  std::vector<std::string> assumptions;  // Of the start times.
  std::vector<EngineMemory::Hold> holds;
  std::vector<Node> nodes;  // As the engine has them: with their health, model and devices.
};

JobSurvey survey_jobs(const Snapshot& snapshot, SchedulerOptions options,
                      const SurveyOptions& how = {});

// What the scheduler has written on a waiting pod.
struct PodNews {
  std::string reason;
  std::string message;
  PodOutlook outlook;

  bool operator==(const PodNews&) const = default;
};
using NewsByUid = std::map<std::string, PodNews>;

// The same without the engine, for a snapshot of one namespace.
JobSurvey jobs_as_told(const Snapshot& snapshot, const NewsByUid& news);
[[nodiscard]] Result<Explanation> explain_as_told(const std::string& target,
                                                  const Snapshot& snapshot, const NewsByUid& news);

std::string to_json(const JobSurvey& survey);

struct JobColumns {
  bool has_namespace = true;
  bool is_wide = false;
};
// The first line is the header.
std::vector<std::vector<std::string>> to_cells(const JobSurvey& survey, JobColumns columns);

}  // namespace platoon
