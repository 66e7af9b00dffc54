#include "scheduler/state/health/suspicions.h"

#include <algorithm>
#include <utility>

namespace platoon {
namespace {

constexpr double kTooUnlikely = 1e-4;
constexpr size_t kLeastStrikes = 3;
constexpr size_t kMostStrikes = 64;
constexpr int kFailuresToShun = 2;
constexpr double kEndsRemembered = 2'000;
constexpr Duration kFailureMemory = std::chrono::days(7);

}  // namespace

void Suspicions::note_success(const std::string& node) {
  strikes_.erase(node);
  count_end(false);
}

void Suspicions::count_end(bool has_failed) {
  ended_ += 1;
  failed_ += has_failed ? 1 : 0;
  if (ended_ < kEndsRemembered) return;
  ended_ /= 2;
  failed_ = std::max(failed_ / 2, ended_ / 100);
}

std::vector<std::string> Suspicions::take_blamed(Time now) {
  if (failures_.empty()) return {};
  sweep(now);
  std::vector<Failure> all = std::exchange(failures_, {});
  // The members that were running when the first failed only follow it.
  std::erase_if(all, [&](const Failure& one) {
    const auto job = jobs_.find(one.job);
    return one.members > 1 && job != jobs_.end() && one.started < job->second.failed_at;
  });
  std::ranges::sort(all);
  std::vector<std::string> blamed;
  for (auto first = all.begin(); first != all.end();) {
    const auto end =
        std::find_if(first, all.end(), [&](auto& one) { return one.job != first->job; });
    const auto [entry, added] = jobs_.try_emplace(first->job, Job{first->node});
    Job& job = entry->second;
    if (job.node != first->node || job.node != std::prev(end)->node) job.node.clear();
    job.failed_at = now;
    ++job.failures;
    if (!job.node.empty() && strike(*first, now)) blamed.push_back(first->node);
    count_end(true);
    first = end;
  }
  return blamed;
}

bool Suspicions::strike(const Failure& failure, Time now) {
  std::vector<Strike>& strikes = strikes_[failure.node];
  // A job that has failed elsewhere too is no witness.
  std::erase_if(strikes, [&](const Strike& one) {
    const auto job = jobs_.find(one.job);
    return job == jobs_.end() || job->second.node != failure.node ||
           job->second.failed_at + kFailureMemory < now;
  });
  if (strikes.size() == kMostStrikes) strikes.erase(strikes.begin());
  // One job that fails again and again says little more than it did the second time.
  if (std::ranges::count(strikes, failure.job, &Strike::job) < kFailuresToShun)
    strikes.push_back({failure.job, failed_ / ended_ / failure.members});
  double chance = 1;
  for (const Strike& one : strikes) chance *= one.chance;
  if (strikes.size() < kLeastStrikes || chance > kTooUnlikely) return false;
  for (const Strike& one : strikes) jobs_[one.job].failures = kFailuresToShun;
  strikes_.erase(failure.node);
  return true;
}

void Suspicions::sweep(Time now) {
  if (now < swept_at_ + std::chrono::hours(1)) return;
  swept_at_ = now;
  std::erase_if(jobs_,
                [&](const auto& job) { return job.second.failed_at + kFailureMemory < now; });
  std::erase_if(strikes_,
                [&](const auto& node) { return !jobs_.contains(node.second.back().job); });
}

const std::string* Suspicions::shunned_by(const std::string& job) const {
  const auto found = jobs_.find(job);
  const bool has_one = found != jobs_.end() && found->second.failures >= kFailuresToShun &&
                       !found->second.node.empty();
  return has_one ? &found->second.node : nullptr;
}

}  // namespace platoon
