#include "scheduler/actions/lost_work.h"

#include <algorithm>
#include <cmath>

namespace platoon {
namespace {

constexpr double kRestartSeconds = 600;
// It counts as one more report, so that a single job does not say what is typical.
constexpr double kUsualAgeSeconds = 900;
// Enough to order those that would otherwise be equal.
constexpr double kTrace = 1e-5;

// It has saved its work, or is about to. This also makes a new leader choose the same victims.
bool is_under_notice(const TrackedPod& pod) { return pod.evict_at != Time::min(); }

}  // namespace

double LostWork::seconds_since(Time time) const {
  const auto age = std::chrono::floor<std::chrono::seconds>(state_.now - time).count();
  return std::max(static_cast<double>(age), 0.0);
}

bool LostWork::reports(const TrackedPod& pod) const {
  return pod.node != kNoNode && pod.started <= pod.checkpoint && pod.checkpoint <= state_.now;
}

std::optional<Time> LostWork::checkpoint_of(const TrackedPod& pod) {
  if (state_.pods.reporters().empty()) return std::nullopt;
  if (pod.group == nullptr) return reports(pod) ? std::optional(pod.checkpoint) : std::nullopt;
  const auto [known, added] = gangs_.try_emplace(pod.group);
  for (auto member = pod.group->pods.begin(); added && member != pod.group->pods.end(); ++member) {
    if (reports(**member) && known->second < (*member)->checkpoint)
      known->second = (*member)->checkpoint;
  }
  return known->second;
}

// The median over the jobs. Infinite if none reports.
double LostWork::typical_age() {
  if (typical_age_) return *typical_age_;
  std::vector<double> ages;
  absl::flat_hash_set<const Group*> counted;
  state_.cluster.work().add(2 * std::ssize(state_.pods.reporters()));
  for (const TrackedPod* pod : state_.pods.reporters()) {
    if (pod->terminating || !reports(*pod) || !could_go_(*pod)) continue;
    if (pod->group == nullptr || counted.insert(pod->group).second)
      ages.push_back(seconds_since(checkpoint_of(*pod).value_or(pod->checkpoint)));
  }
  if (ages.empty()) return typical_age_.emplace(HUGE_VAL);
  ages.push_back(kUsualAgeSeconds);
  std::ranges::sort(ages);
  return typical_age_.emplace((ages[ages.size() / 2] + ages[(ages.size() - 1) / 2]) / 2);
}

double LostWork::real(const TrackedPod& pod, double gpus) {
  if (is_under_notice(pod)) return 0;
  const Time saved = std::max(checkpoint_of(pod).value_or(Time::min()), pod.started);
  return weight_of(gpus) * (seconds_since(saved) + kRestartSeconds);
}

double LostWork::rated(const TrackedPod& pod, double gpus) {
  const double age = seconds_since(pod.started);
  if (is_under_notice(pod)) return weight_of(gpus) * kTrace * (age + kRestartSeconds);
  if (checkpoint_of(pod) || age <= typical_age()) return real(pod, gpus);
  return weight_of(gpus) * (typical_age() + kTrace * (age - typical_age()) + kRestartSeconds);
}

}  // namespace platoon
