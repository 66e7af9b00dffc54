#include "live/outlook/outlook_writer.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kubeclient/url.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr std::chrono::milliseconds kBetweenOutlookWrites(50);
constexpr std::chrono::seconds kShortestRound(5);
constexpr int kRestPerWork = 20;
// An error of up to this part of the place, or of the wait that is left, is not worth a write.
constexpr int kTolerance = 10;

bool is_close_enough(const PodOutlook& written, const PodOutlook& outlook, Time now) {
  if (written.queue != outlook.queue ||
      std::abs(written.place - outlook.place) > outlook.place / kTolerance)
    return false;
  if (!written.starts_by || !outlook.starts_by) return written.starts_by == outlook.starts_by;
  const Duration left = *outlook.starts_by - now;
  return std::chrono::abs(*written.starts_by - *outlook.starts_by) <=
         std::max<Duration>(left / kTolerance, std::chrono::seconds(5));
}

}  // namespace

std::vector<OutlookWrite> outlook_writes(const Snapshot& snapshot, const JobSurvey& survey,
                                         const OutlooksByUid& written) {
  std::vector<const JobRow*> job_of(snapshot.pods.size());
  std::vector<size_t> rank_of(snapshot.pods.size());
  for (const JobRow& job : survey.jobs) {
    if (job.state == Explanation::State::kRunning) continue;
    size_t rank = 0;
    for (const size_t index : job.pods) {
      if (!snapshot.pods[index].node_name.empty()) continue;
      job_of[index] = &job;
      rank_of[index] = rank++;
    }
  }
  // One pod answers for its job, so each job's first goes before all others.
  using Urgency = std::tuple<bool, bool, int>;
  std::vector<std::pair<Urgency, OutlookWrite>> due;
  for (size_t i = 0; i < snapshot.pods.size(); ++i) {
    const Pod& pod = snapshot.pods[i];
    const JobRow* job = job_of[i];
    if (job != nullptr && job->state != Explanation::State::kWaiting) continue;
    const PodOutlook outlook =
        job == nullptr ? PodOutlook() : PodOutlook{job->place, job->starts_by, job->queue};
    const auto old = written.find(pod.uid);
    const bool has_old = old != written.end();
    if (has_old ? is_close_enough(old->second, outlook, snapshot.now) : outlook.empty()) continue;
    due.push_back({{job == nullptr || rank_of[i] > 0, has_old, outlook.place}, {&pod, outlook}});
  }
  std::ranges::stable_sort(due, {}, [](const auto& one) { return one.first; });
  std::vector<OutlookWrite> writes;
  writes.reserve(due.size());
  for (auto& [urgency, write] : due) writes.push_back(std::move(write));
  return writes;
}

void OutlookWriter::start_round(Snapshot snapshot, SchedulerOptions options,
                                OutlooksByUid written) {
  is_busy_ = true;
  thread_ = std::jthread([this, cluster = std::move(snapshot), own = std::move(options),
                          before = std::move(written)](const std::stop_token& stop) mutable {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    const std::vector<OutlookWrite> writes =
        outlook_writes(cluster, survey_jobs(cluster, std::move(own), {.stop = stop}), before);
    const Clock::time_point end =
        start + std::max<Clock::duration>(kShortestRound, kRestPerWork * (Clock::now() - start));
    auto next = writes.begin();
    while (next != writes.end() && Clock::now() < end && write(*next, stop) &&
           kube::sleep_for(kBetweenOutlookWrites, stop))
      ++next;
    is_behind_ = next != writes.end();
    cluster = {};
    kube::sleep_for(end - Clock::now(), stop);
    is_busy_ = false;
  });
}

// Returns whether to go on with the next.
bool OutlookWriter::write(const OutlookWrite& write, const std::stop_token& stop) {
  using Json = nlohmann::json;
  const auto& [place, starts_by, queue] = write.outlook;
  const Json notes = {{PodOutlook::kPlace, place > 0 ? Json(std::to_string(place)) : Json()},
                      {PodOutlook::kStartsBy, starts_by ? Json(time_text(*starts_by)) : Json()},
                      {PodOutlook::kQueue, queue.empty() ? Json() : Json(queue)}};
  const Json body = {{"metadata", {{"uid", write.pod->uid}, {"annotations", notes}}}};
  const kube::Response answer = client_.send(
      {.method = "PATCH",
       .path = fmt::format("/api/v1/namespaces/{}/pods/{}/status", kube::url_escape(write.pod->ns),
                           kube::url_escape(write.pod->name)),
       .body = body.dump(-1, ' ', false, Json::error_handler_t::replace),
       .content_type = kube::kMergePatch,
       .accept_protobuf = true,
       .background = true,
       .may_send = may_write_},
      stop);
  const bool is_gone = answer.status == 404 || answer.status == 409;
  if (!answer.ok() && !is_gone && !stop.stop_requested() &&
      std::exchange(last_failure_, answer.status) != answer.status)
    spdlog::warn("cannot write a pod's place in line: {}", answer.describe());
  // A refusal may be about this pod alone.
  return answer.status != 0 && answer.status != 429 && answer.status < 500;
}

}  // namespace platoon
