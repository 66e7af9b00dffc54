#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "explain/jobs.h"
#include "explain/wording.h"
#include "model/text.h"

namespace platoon {
namespace {

// With at most two units, as kubectl shows an age.
std::string rough_span(Duration span) {
  using namespace std::chrono_literals;
  const int64_t seconds = std::max<Duration>(span, 0s) / 1s;
  if (seconds < 120) return fmt::format("{}s", seconds);
  const int64_t minutes = seconds / 60;
  if (minutes < 120) return fmt::format("{}m", minutes);
  const int64_t hours = minutes / 60;
  return hours < 48 ? fmt::format("{}h{}m", hours, minutes % 60)
                    : fmt::format("{}d{}h", hours / 24, hours % 24);
}

std::string start_cell(const JobRow& job, Time now) {
  if (job.state == Explanation::State::kStarts) return "now";
  if (job.state != Explanation::State::kWaiting)
    return job.started ? rough_span(now - *job.started) + " ago" : "";
  return job.starts_by ? "in " + rough_span(*job.starts_by - now) : "unknown";
}

}  // namespace

std::vector<std::vector<std::string>> to_cells(const JobSurvey& survey, JobColumns columns) {
  std::vector<std::vector<std::string>> lines = {{"NAMESPACE", "NAME", "QUEUE", "USER", "STATE",
                                                  "GPUS", "PLACE", "REASON", "START", "AGE", "PODS",
                                                  "NODES", "MESSAGE"}};
  for (const JobRow& job : survey.jobs) {
    lines.push_back({job.ns(), job.name.substr(job.name.find('/') + 1), job.queue, job.user,
                     std::string(to_string(job.state)), fmt::format("{:g}", job.gpus),
                     job.place > 0 ? std::to_string(job.place) : "", job.reason,
                     start_cell(job, survey.now), rough_span(survey.now - job.created),
                     std::to_string(job.pods.size()), job.nodes.empty() ? "" : list_of(job.nodes),
                     job.message});
  }
  for (std::vector<std::string>& cells : lines) {
    std::ranges::replace(cells, std::string(), std::string("-"));
    if (!columns.is_wide) cells.resize(cells.size() - 3);
    if (!columns.has_namespace) cells.erase(cells.begin());
  }
  return lines;
}

std::string to_json(const JobSurvey& survey) {
  using Json = nlohmann::ordered_json;
  const auto text = [](const std::string& one) { return one.empty() ? Json() : Json(one); };
  const auto time = [](std::optional<Time> one) { return one ? Json(time_text(*one)) : Json(); };
  Json jobs = Json::array();
  for (const JobRow& job : survey.jobs) {
    const auto whole = static_cast<int64_t>(std::min(job.gpus, 1e18));
    jobs.push_back({{"name", job.name},
                    {"queue", text(job.queue)},
                    {"user", job.user},
                    {"state", to_string(job.state)},
                    {"gpus", static_cast<double>(whole) == job.gpus ? Json(whole) : Json(job.gpus)},
                    {"place", job.place > 0 ? Json(job.place) : Json()},
                    {"reason", text(job.reason)},
                    {"message", text(job.message)},
                    {"startsBy", time(job.starts_by)},
                    {"created", time(job.created)},
                    {"started", time(job.started)},
                    {"pods", job.pods.size()},
                    {"nodes", job.nodes},
                    {"evicts", job.victims}});
  }
  return Json{{"jobs", jobs}, {"now", time_text(survey.now)}, {"assumptions", survey.assumptions}}
             .dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) +
         '\n';
}

}  // namespace platoon
