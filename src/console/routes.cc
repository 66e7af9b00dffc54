#include "console/routes.h"

#include <mutex>

#include "console/answers.h"
#include "console/guard.h"
#include "console/page_files.h"
#include "explain/queues.h"
#include "explain/usage.h"
#include "model/integer.h"
#include "model/text.h"

namespace platoon::console {
namespace {

using serve::Request;
using serve::Response;

constexpr int kMostDays = 366;

Response as_json(std::string text) { return {200, std::move(text), "application/json"}; }

Response as_json(const Result<std::string>& text, int failure) {
  return text ? as_json(*text) : Response{failure, text.error().message};
}

std::string parameter(const Request& request, const std::string& name, const std::string& usual) {
  const auto found = request.query.find(name);
  return found == request.query.end() || found->second.empty() ? usual : found->second;
}

Response answer_usage(Feed& feed, const Request& request, std::optional<Time> at) {
  const int64_t days = parse_integer(parameter(request, "days", "30")).value_or(0);
  if (days < 1 || days > kMostDays)
    return {400, "days: expected a number from 1 to " + std::to_string(kMostDays)};
  const auto by_day_and_queue = [](const DailyUsage& usage) {
    return to_json(sum_up(usage, {"day", "queue"}, ""));
  };
  return as_json(feed.usage(static_cast<int>(days), at).map(by_day_and_queue), 502);
}

// With a name it explains that job of the manifest.
Response answer_what_if(Feed& feed, const Moment& moment, const Request& request,
                        const std::stop_token& stop) {
  const Result<Trial> trial =
      submit_manifest(request.body, parameter(request, "namespace", feed.status().ns), moment,
                      feed.admission(stop));
  if (!trial) return {422, trial.error().message};
  const std::string name = parameter(request, "name", "");
  return name.empty() ? as_json(trial_answer(*trial, stop))
                      : as_json(job_answer(name, trial->moment, stop), 404);
}

Response answer_slowly(Feed& feed, const Request& request, const std::stop_token& stop) {
  const std::string& path = request.path;
  const std::string at = parameter(request, "at", "");
  if (!at.empty() && !parse_timestamp(at))
    return {400, "at: " + quote_text(at) + " is not a time such as 2025-03-01T12:00:00Z"};
  const auto moment = [&] { return feed.moment(parse_timestamp(at)); };
  if (path == "/api/cluster") return as_json(cluster_answer(*moment()));
  if (path == "/api/forecast") return as_json(forecast_answer(*moment(), stop));
  if (path == "/api/job")
    return as_json(job_answer(parameter(request, "name", ""), *moment(), stop), 404);
  if (feed.status().is_one_namespace)
    return {403, "this needs the right to read the whole cluster"};
  if (path == "/api/usage") return answer_usage(feed, request, parse_timestamp(at));
  if (path == "/api/what-if") return answer_what_if(feed, *moment(), request, stop);
  if (path != "/api/queues") return {404, "there is no such page\n"};
  const std::shared_ptr<const Moment> seen = moment();
  return as_json(to_json(survey_queues(seen->snapshot, seen->options)));
}

// An answer may take many seconds. A page marks its questions of one kind with one `asker`, and
// has given up on each by the time that it sends the next.
class OpenQuestions {
 public:
  Response answer(Feed& feed, const Request& request, const std::stop_token& stop) {
    const std::string asker = parameter(request, "asker", "");
    std::stop_source own;
    const std::stop_callback with_server(stop, [&own] { own.request_stop(); });
    std::unique_lock lock(mutex_);
    if (!asker.empty()) std::exchange(open_[asker], own).request_stop();
    lock.unlock();
    Response response = answer_slowly(feed, request, own.get_token());
    lock.lock();
    std::erase_if(open_, [&](const auto& entry) { return entry.second == own; });
    return own.stop_requested() ? Response{503, "the answer was cut short"} : response;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::stop_source> open_;
};

std::optional<Response> answer_at_once(const Feed& feed, const std::string& token,
                                       const Request& request) {
  if (std::optional<Response> refusal = refuse_stranger(request)) return refusal;
  if ((request.method == "POST") != (request.path == "/api/what-if"))
    return Response{400, "POST is for /api/what-if, and GET for the rest\n"};
  if (!request.path.starts_with("/api/"))
    return page_file(request.path).value_or(Response{404, "there is no such page\n"});
  if (std::optional<Response> refusal = refuse_without(token, request)) return refusal;
  if (request.path == "/api/status") return as_json(status_answer(feed.status()));
  return std::nullopt;
}

}  // namespace

serve::Handlers routes(Feed& feed, const std::string& token) {
  return {[&feed, token](const Request& request) {
            std::optional<Response> response = answer_at_once(feed, token, request);
            return response ? confined(*std::move(response)) : response;
          },
          [&feed, open = std::make_shared<OpenQuestions>()](const Request& request,
                                                            const std::stop_token& stop) {
            return confined(open->answer(feed, request, stop));
          },
          kMostManifestBytes};
}

}  // namespace platoon::console
