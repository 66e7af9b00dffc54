#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "explain/explain.h"
#include "explain/wording.h"
#include "model/text.h"

namespace platoon {
namespace {

std::vector<std::string> lines_of_wait(const Explanation& job) {
  std::vector<std::string> lines = {
      job.name + " waits" + (job.reason.empty() ? "" : ": " + job.reason), "  " + job.message, ""};
  if (!job.is_as_told) {
    lines.push_back(fmt::format(
        "Place in line: {}{} of {}{}", job.is_in_line ? "" : "none yet; it would be ", job.place,
        job.line_length, job.ahead.empty() ? "" : ", behind " + list_of(job.ahead)));
  } else if (job.place > 0) {
    lines.push_back(fmt::format("Place in line: {}", job.place));
  }
  if (!job.queue.empty()) lines.push_back("Queue:         " + job.queue);
  if (job.fit) lines.push_back(fmt::format("Members:       {} of {} fit", *job.fit, job.members));
  lines.push_back(
      "Start:         " +
      (job.starts_by
           ? fmt::format("by {}, in {}", time_text(*job.starts_by),
                         duration_text(std::max(*job.starts_by - job.now, Duration::zero())))
       : job.is_in_line
           ? "unknown: no declared run time (platoon.sched/expected-runtime) ends the wait"
           : "unknown: it is not in line yet"));
  lines.push_back("Assuming:      " + sentences(job.assumptions));
  if (!job.other_jobs.empty()) lines.push_back("Also waiting:  " + list_of(job.other_jobs));
  lines.emplace_back();
  if (job.is_as_told) {
    lines.emplace_back(
        "With the right to read the whole cluster, platoon also says what would start it.");
    return lines;
  }
  lines.emplace_back(job.suggestions.empty()
                         ? "None of the changes that platoon tried would start it."
                         : "Any one of these starts it:");
  for (const Suggestion& suggestion : job.suggestions) lines.push_back("  - " + suggestion.text);
  return lines;
}

}  // namespace

std::string_view to_string(Explanation::State state) {
  constexpr std::array kStates = {"Waiting", "Starts", "Running", "Finished"};
  return kStates.at(static_cast<size_t>(state));
}

std::string to_text(const Explanation& explanation) {
  using State = Explanation::State;
  const std::string& name = explanation.name;
  const std::string when = explanation.notice == Duration::zero()
                               ? "now"
                               : "after a notice of up to " + duration_text(explanation.notice);
  std::vector<std::string> lines;
  if (explanation.state == State::kWaiting) lines = lines_of_wait(explanation);
  if (explanation.state == State::kStarts)
    lines = {name + " can start " + when + ", on " + list_of(explanation.nodes)};
  if (explanation.state == State::kRunning)
    lines = {name + " is running, on " + list_of(explanation.nodes)};
  if (explanation.state == State::kFinished) lines = {name + " has ended"};
  if (!explanation.preempts.empty())
    lines.push_back("It preempts " + list_of(explanation.preempts));
  if (!explanation.moves.empty()) lines.push_back("It moves " + list_of(explanation.moves));
  std::string text;
  for (const std::string& line : lines) text += printable(line) + '\n';
  return text;
}

std::string to_json(const Explanation& explanation) {
  using Json = nlohmann::ordered_json;
  Json result = {{"name", explanation.name}, {"state", to_string(explanation.state)}};
  if (explanation.state == Explanation::State::kWaiting) {
    const std::optional<Time>& start = explanation.starts_by;
    result["reason"] = explanation.reason;
    result["message"] = explanation.message;
    if (!explanation.queue.empty()) result["queue"] = explanation.queue;
    result["place"] = explanation.place > 0 ? Json(explanation.place) : Json();
    result["ahead"] = explanation.ahead;
    result["members"] = explanation.members;
    result["fit"] = explanation.fit ? Json(*explanation.fit) : Json();
    result["startsBy"] = start ? Json(time_text(*start)) : Json();
    result["startsInSeconds"] =
        start ? Json(std::chrono::round<std::chrono::seconds>(*start - explanation.now).count())
              : Json();
    result["assumptions"] = explanation.assumptions;
    result["alsoWaiting"] = explanation.other_jobs;
    Json& suggestions = result["suggestions"] = Json::array();
    for (const Suggestion& suggestion : explanation.suggestions)
      suggestions.push_back({{"kinds", suggestion.kinds}, {"text", suggestion.text}});
  } else {
    result["nodes"] = explanation.nodes;
    result["preempts"] = explanation.preempts;
    result["moves"] = explanation.moves;
    result["noticeSeconds"] = std::chrono::ceil<std::chrono::seconds>(explanation.notice).count();
  }
  return result.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

}  // namespace platoon
