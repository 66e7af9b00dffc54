#include "scheduler/state/evictions/eviction_notices.h"

#include <algorithm>

#include "model/marks.h"
#include "model/marks/reading.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr Duration kRewritePause = std::chrono::seconds(5);
// A notice that cannot be written delays an eviction by no more than this.
constexpr Duration kLongestDelivery = std::chrono::seconds(60);
// A job has long gone back to work after a notice that ended this long ago.
constexpr Duration kOutdatedAfter = std::chrono::minutes(10);
constexpr Duration kSecond = std::chrono::seconds(1);

bool is_leaving(const TrackedPod& pod) { return pod.terminating && !pod.is_being_evicted; }

}  // namespace

Duration EvictionNotices::notice_of(const TrackedPod& pod) const {
  const Duration asked = eviction_notice(pod);
  const Duration usual = options_.policy.max_notice;
  return std::min(
      asked, pod.charged_to == nullptr ? usual : pod.charged_to->spec.max_notice.value_or(usual));
}

Duration EvictionNotices::longest_of(std::span<const TrackedPod* const> pods) const {
  Duration longest{};
  for (const TrackedPod* pod : pods) longest = std::max(longest, notice_of(*pod));
  return longest;
}

void EvictionNotices::give(Eviction& eviction, Time now) {
  for (const Victim& victim : eviction.victims) {
    const TrackedPod* pod = pods_.find(victim.pod.uid);
    const Duration notice = pod == nullptr ? Duration::zero() : notice_of(*pod);
    eviction.notice = std::max(eviction.notice, notice);
    if (notice == Duration::zero() || !options_.gives_notice) continue;
    Given given{{std::chrono::ceil<std::chrono::seconds>(now + notice), eviction.message},
                std::chrono::floor<std::chrono::seconds>(now),
                pod->checkpoint};
    const auto last = written_.find(pod->uid);
    const bool is_taken_back = last != written_.end() && last->second.value == Time::min();
    if (!is_taken_back && pod->evict_at > now - kOutdatedAfter &&
        pod->evict_at <= given.deadline.at) {
      given.deadline.at = pod->evict_at;
      given.since = pod->evict_at - notice - kSecond;
      given.old_checkpoint = Time::min();
    }
    given_[pod->uid] = std::move(given);
  }
}

// A job may be marked against it in the meantime.
bool EvictionNotices::has_lost_its_ground(const Eviction& eviction) const {
  const auto is_marked = [&](const Victim& victim) {
    const TrackedPod* pod = pods_.find(victim.pod.uid);
    return pod != nullptr && pod->is_being_evicted &&
           (pod->is_protected || (eviction.cause == Eviction::Cause::kMove &&
                                  pod->annotations.find(marks::kMovable) == "false"));
  };
  return !options_.policy.evicts || (eviction.cause != Eviction::Cause::kRollback &&
                                     std::ranges::any_of(eviction.victims, is_marked));
}

// A job is ready when its notice is over, or when all its members that report checkpoints, and at
// least one, have reported a new one.
Time EvictionNotices::ready_at(const Eviction& eviction, Time now) const {
  struct Job {
    Time ends = Time::min();
    std::optional<Time> saved;
  };
  std::map<std::string_view, Job> jobs;
  for (const Victim& victim : eviction.victims) {
    const auto entry = given_.find(victim.pod.uid);
    const TrackedPod* pod = pods_.find(victim.pod.uid);
    if (entry == given_.end() || pod == nullptr || !pod->is_being_evicted) continue;
    const Given& given = entry->second;
    Job& job = jobs[victim.pod.group.empty() ? victim.pod.uid : victim.pod.group];
    const bool is_delivered = pod->evict_at == given.deadline.at;
    job.ends =
        std::max(job.ends, given.deadline.at + (is_delivered ? Duration() : kLongestDelivery));
    if (pod->checkpoint == Time::min()) continue;
    // The node's clock may be a little ahead.
    const bool is_new = pod->checkpoint >= given.since && pod->checkpoint != given.old_checkpoint &&
                        pod->checkpoint <= now + kRewritePause;
    job.saved = std::max(job.saved.value_or(Time::min()), is_new ? pod->checkpoint : Time::max());
  }
  Time ready = Time::min();
  for (const auto& [name, job] : jobs)
    ready = std::max(ready, std::min(job.ends, job.saved.value_or(Time::max())));
  return ready;
}

std::vector<std::string> EvictionNotices::delay(Plan& plan, Time now) {
  next_.reset();
  for (Eviction& eviction : std::exchange(plan.evictions, {})) {
    give(eviction, now);
    if (eviction.notice > Duration::zero() && options_.gives_notice) {
      delayed_.push_back(std::move(eviction));
    } else {
      plan.evictions.push_back(std::move(eviction));
    }
  }
  std::vector<std::string> spared;
  std::erase_if(delayed_, [&](Eviction& eviction) {
    if (std::erase(plan.withdrawals, eviction.id) > 0 || has_lost_its_ground(eviction)) {
      for (const Victim& victim : eviction.victims) spared.push_back(victim.pod.uid);
      return true;
    }
    if (const Time ready = ready_at(eviction, now); ready > now) {
      next_ = earliest(next_, ready);
      return false;
    }
    std::erase_if(eviction.victims, [&](const Victim& victim) {
      const TrackedPod* pod = pods_.find(victim.pod.uid);
      return pod == nullptr || !pod->is_being_evicted;
    });
    if (!eviction.victims.empty()) plan.evictions.push_back(std::move(eviction));
    return true;
  });
  return spared;
}

void EvictionNotices::write(Plan& plan, Time now, bool takes_back) {
  if (!options_.gives_notice) return;
  std::erase_if(given_, [&](const auto& entry) {
    const TrackedPod* pod = pods_.find(entry.first);
    return pod == nullptr || !pod->is_being_evicted;
  });
  std::map<std::string, const Deadline*> wanted;
  for (const auto& [uid, given] : given_) wanted[uid] = &given.deadline;
  for (const auto& [uid, end] : ends_) {
    const Deadline*& deadline = wanted[uid];
    if (deadline == nullptr || end.at < deadline->at) deadline = &end;
  }
  if (takes_back) {
    for (const auto& [uid, written] : written_) wanted.try_emplace(uid);
    for (const TrackedPod* pod : pods_.warned()) {
      if (pod->is_own) wanted.try_emplace(pod->uid);
    }
  }
  for (const auto& [uid, deadline] : wanted) {
    const TrackedPod* pod = pods_.find(uid);
    if (pod == nullptr || pod->node == kNoNode || is_leaving(*pod)) {
      written_.erase(uid);
    } else {
      bring_in_step(*pod, deadline, plan, now);
    }
  }
}

void EvictionNotices::bring_in_step(const TrackedPod& pod, const Deadline* wanted, Plan& plan,
                                    Time now) {
  const Time value = wanted == nullptr ? Time::min() : wanted->at;
  const auto [entry, is_first] = written_.try_emplace(pod.uid, Written{value, Time::min()});
  Written& last = entry->second;
  const bool has_changed = std::exchange(last.value, value) != value;
  if (is_first || has_changed) {
    plan.notices.push_back(
        wanted == nullptr
            ? Notice{Notice::Kind::kNoticeWithdrawn, ref_of(pod), "", "The pod may stay after all"}
            : Notice{Notice::Kind::kEvictionNotice, ref_of(pod), "",
                     "The pod has until " + time_text(value) + ": " + wanted->why});
  }
  if (has_changed || (pod.evict_at != value && last.at <= now - kRewritePause)) {
    plan.eviction_notices.push_back({ref_of(pod), value});
    last.at = now;
  }
  if (pod.evict_at != value) {
    next_ = earliest(next_, last.at + kRewritePause);
  } else if (wanted == nullptr) {
    written_.erase(entry);
  }
}

}  // namespace platoon
