#include "live/conditions.h"

#include <algorithm>

#include "model/text.h"
#include "scheduler/diagnosis/wording.h"

namespace platoon {
namespace {

constexpr Duration kRetryPause = std::chrono::seconds(3);
constexpr size_t kLongestMessage = 4096;

}  // namespace

bool Conditions::Entry::is_due() const {
  return wanted && !has_tried_version &&
         (reason.get() != to_string(wanted->status.reason) || message != wanted->status.message ||
          nominated_node != wanted->nominated_node);
}

void Conditions::queue(const std::string& uid, Entry& entry) {
  if (entry.is_queued || !entry.is_due()) return;
  entry.is_queued = true;
  due_.push_back(uid);
}

void Conditions::observe(const Pod& pod, const Observation& observation) {
  if (!pod.node_name.empty() || pod.terminating || pod.phase != PodPhase::kActive) {
    return forget(pod.uid);
  }
  Entry& entry = pods_[pod.uid];
  entry.reason = observation.wait_reason;
  entry.message = observation.wait_message;
  entry.has_tried_version = entry.has_tried_version && entry.version == observation.version;
  entry.version = observation.version;
  entry.nominated_node = pod.nominated_node;
  queue(pod.uid, entry);
}

void Conditions::want(Wait wait) {
  const auto found = pods_.find(wait.pod.uid);
  // The API server writes the condition of a gated pod itself.
  if (found == pods_.end() || wait.status.reason == WaitReason::kSchedulingGated) return;
  wait.status.message = shortened(printable(wait.status.message), kLongestMessage);
  found->second.wanted = std::make_unique<Wait>(std::move(wait));
  queue(found->first, found->second);
}

void Conditions::suspend(const std::string& uid) {
  if (const auto found = pods_.find(uid); found != pods_.end()) found->second.wanted.reset();
}

std::optional<ConditionWrite> Conditions::next(Time now) {
  for (; !retries_.empty() && retries_.front().first <= now; retries_.pop_front()) {
    const auto found = pods_.find(retries_.front().second);
    if (found == pods_.end()) continue;
    found->second.has_tried_version = false;
    queue(found->first, found->second);
  }
  while (!due_.empty()) {
    const auto found = pods_.find(due_.front());
    due_.pop_front();
    if (found == pods_.end()) continue;
    Entry& entry = found->second;
    entry.is_queued = false;
    if (!entry.is_due()) continue;

    const WaitStatus& status = entry.wanted->status;
    entry.has_tried_version = true;
    std::string gist = gist_of(*entry.wanted->diagnosis);
    // Of a condition that an earlier leader wrote, only the reason is known.
    entry.last_was_news = entry.written_gist.empty()
                              ? entry.reason.get() != to_string(status.reason)
                              : entry.written_gist != gist;
    return ConditionWrite{entry.wanted->pod,
                          status,
                          entry.version,
                          entry.reason.empty(),
                          entry.wanted->nominated_node,
                          std::move(gist)};
  }
  return std::nullopt;
}

bool Conditions::finish(const ConditionWrite& write, const Outcome& outcome, Time now) {
  const auto found = pods_.find(write.pod.uid);
  if (found == pods_.end()) return false;
  // After a conflict the watch brings the newer pod.
  if (!outcome.ok() && outcome.status != 409 && outcome.status != 404) {
    retries_.emplace_back(now + kRetryPause, write.pod.uid);
  }
  if (outcome.ok()) found->second.written_gist = write.gist;
  return outcome.ok() && found->second.last_was_news;
}

std::optional<Time> Conditions::retry_at() const {
  if (retries_.empty()) return std::nullopt;
  return retries_.front().first;
}

}  // namespace platoon
