#include "live/evictor.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr Duration kMinute = std::chrono::minutes(1);
constexpr int kMostRefusals = 5;  // With the pauses, four seconds.
constexpr int kMostFaults = 30;   // About a minute.

Duration pause_after(int failures) {
  return std::chrono::milliseconds(125 << std::min(failures, 4));
}

// Nothing if the answer settles it.
std::optional<EvictionWrite> next_try(EvictionWrite write, Answer answer) {
  if (answer.weight == Answer::Weight::kVerdict) return std::nullopt;
  ++write.failures;
  write.refusals += answer.weight == Answer::Weight::kRefusal ? 1 : 0;
  write.faults += answer.weight == Answer::Weight::kFault ? 1 : 0;
  write.may_have_landed = write.may_have_landed || answer.effect == Answer::Effect::kUnknown;
  if (write.refusals == kMostRefusals || write.faults == kMostFaults) return std::nullopt;
  return write;
}

}  // namespace

void Evictor::add(Eviction eviction) {
  std::deque<Victim> victims(eviction.victims.begin(), eviction.victims.end());
  jobs_.push_back({std::move(eviction), std::move(victims)});
}

std::list<Evictor::Job>::iterator Evictor::find(uint64_t plan) {
  return std::ranges::find(jobs_, plan, [](const Job& one) { return one.eviction.id; });
}

std::vector<EvictionFailed> Evictor::cancel() {
  std::vector<EvictionFailed> spared;
  for (const Job& job : std::exchange(jobs_, {})) {
    for (const Victim& victim :
         job.is_checked ? std::vector(job.unsent.begin(), job.unsent.end()) : job.eviction.victims)
      spared.push_back({victim.pod.uid});
    for (const auto& [time, write] : job.resends) {
      if (job.is_checked) spared.push_back({write.victim.pod.uid});
    }
  }
  return spared;
}

std::vector<EvictionFailed> Evictor::withdraw(uint64_t plan) {
  const auto job = find(plan);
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
  if (job->sent.empty() || job->is_idle()) jobs_.erase(job);
  return spared;
}

std::vector<EvictionWrite> Evictor::next(int per_minute, Time now) {
  while (!sent_.empty() && sent_.front() + kMinute <= now) sent_.pop_front();
  wake_at_.reset();
  std::vector<EvictionWrite> writes;
  for (Job& job : jobs_) {
    for (; !job.resends.empty() && job.resends.begin()->first <= now; ++job.out)
      writes.push_back(std::move(job.resends.extract(job.resends.begin()).mapped()));
    if (!job.resends.empty()) wake_at_ = earliest(wake_at_, job.resends.begin()->first);
    for (; !job.unsent.empty(); job.unsent.pop_front(), ++job.out) {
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
  const Answer answer = answer_to(outcome);
  std::vector<EvictionFailed> spared;
  if (!write.is_dry_run && answer.effect == Answer::Effect::kGone)
    spared.push_back({.uid = uid, .was_gone = true});
  std::optional<EvictionWrite> again = next_try(write, answer);
  const auto job = find(write.plan);
  if (job == jobs_.end())
    return write.is_dry_run || answer.is_over() ? spared : std::vector{EvictionFailed{uid, !again}};

  --job->out;
  if (again) {
    const Time time = now + pause_after(again->failures);
    job->resends.emplace(time, *std::move(again));
  } else if (!answer.is_over() && write.is_dry_run) {
    job->refused.insert(uid);
  } else if (!answer.is_over()) {
    spared.push_back({uid, true});
    for (const Victim& victim : std::exchange(job->unsent, {})) spared.push_back({victim.pod.uid});
  }
  if (!job->is_idle()) return spared;
  if (!job->is_checked && job->refused.empty()) {
    job->is_checked = true;
    job->unsent.assign(job->eviction.victims.begin(), job->eviction.victims.end());
    return spared;
  }
  if (!job->is_checked) {
    for (const Victim& victim : job->eviction.victims)
      spared.push_back({victim.pod.uid, job->refused.contains(victim.pod.uid)});
  }
  jobs_.erase(job);
  return spared;
}

}  // namespace platoon
