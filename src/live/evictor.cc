#include "live/evictor.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr Duration kMinute = std::chrono::minutes(1);
constexpr Duration kResendPause = std::chrono::seconds(2);
constexpr int kMostRetries = 30;

// A 409 means that the name now belongs to another pod.
bool was_gone(const Outcome& outcome) { return outcome.status == 404 || outcome.status == 409; }
bool is_gone(const Outcome& outcome) { return outcome.ok() || was_gone(outcome); }

}  // namespace

void Evictor::add(Eviction eviction) {
  std::deque<Victim> victims(eviction.victims.begin(), eviction.victims.end());
  jobs_.push_back({std::move(eviction), std::move(victims)});
}

std::vector<EvictionFailed> Evictor::cancel() {
  std::vector<EvictionFailed> spared;
  for (const Job& job : std::exchange(jobs_, {})) {
    for (const Victim& victim :
         job.is_checked ? std::vector(job.unsent.begin(), job.unsent.end()) : job.eviction.victims)
      spared.push_back({victim.pod.uid});
  }
  return spared;
}

std::vector<EvictionFailed> Evictor::withdraw(uint64_t plan) {
  const auto job = std::ranges::find(jobs_, plan, [](const Job& one) { return one.eviction.id; });
  if (job == jobs_.end()) return {};
  std::set<std::string_view> broken_gangs;
  for (const Victim& victim : job->eviction.victims) {
    if (victim.ends_gang && job->sent.contains(victim.pod.uid))
      broken_gangs.insert(victim.pod.group);
  }
  const auto stays = [&](const Victim& victim) {
    return !job->sent.contains(victim.pod.uid) && !broken_gangs.contains(victim.pod.group);
  };
  std::vector<EvictionFailed> spared;
  for (const Victim& victim : job->eviction.victims) {
    if (stays(victim)) spared.push_back({victim.pod.uid});
  }
  std::erase_if(job->unsent, stays);
  if (job->sent.empty() || (job->out == 0 && job->unsent.empty())) jobs_.erase(job);
  return spared;
}

std::vector<EvictionWrite> Evictor::next(int per_minute, Time now) {
  while (!sent_.empty() && sent_.front() + kMinute <= now) sent_.pop_front();
  wake_at_.reset();
  std::vector<EvictionWrite> writes;
  for (Job& job : jobs_) {
    if (job.not_before > now) wake_at_ = earliest(wake_at_, job.not_before);
    for (; !job.unsent.empty() && job.not_before <= now; job.unsent.pop_front(), ++job.out) {
      if (job.is_checked && std::ssize(sent_) >= per_minute) {
        wake_at_ = earliest(wake_at_, sent_.front() + kMinute);
        break;
      }
      if (job.is_checked) {
        sent_.push_back(now);
        job.sent.insert(job.unsent.front().pod.uid);
      }
      writes.push_back({job.eviction.id, job.unsent.front(), job.eviction.cause,
                        job.eviction.message, !job.is_checked});
    }
  }
  return writes;
}

std::vector<EvictionFailed> Evictor::finish(const EvictionWrite& write, const Outcome& outcome,
                                            Time now) {
  const std::string& uid = write.victim.pod.uid;
  const auto job =
      std::ranges::find(jobs_, write.plan, [](const Job& one) { return one.eviction.id; });
  std::vector<EvictionFailed> spared;
  if (!write.is_dry_run && was_gone(outcome)) spared.push_back({.uid = uid, .was_gone = true});
  if (job == jobs_.end())
    return write.is_dry_run || is_gone(outcome) ? spared : std::vector{EvictionFailed{uid, true}};
  --job->out;
  const bool is_refused = outcome.status >= 400 && outcome.status < 500;
  if (write.is_dry_run) {
    if (!is_gone(outcome)) job->refused.push_back(uid);
    if (job->out > 0 || !job->unsent.empty()) return spared;
    job->is_checked = true;
    for (const Victim& victim : job->eviction.victims) {
      if (job->refused.empty()) {
        job->unsent.push_back(victim);
      } else {
        spared.push_back({victim.pod.uid, std::ranges::count(job->refused, victim.pod.uid) > 0});
      }
    }
  } else if (!is_gone(outcome) && !is_refused && job->retries++ < kMostRetries) {
    // It may have taken effect, so no other victim may take its place.
    job->unsent.push_back(write.victim);
    job->not_before = now + kResendPause;
  } else if (!is_gone(outcome)) {
    spared.push_back({uid, true});
    for (const Victim& victim : std::exchange(job->unsent, {})) spared.push_back({victim.pod.uid});
  }
  if (job->out == 0 && job->unsent.empty()) jobs_.erase(job);
  return spared;
}

}  // namespace platoon
