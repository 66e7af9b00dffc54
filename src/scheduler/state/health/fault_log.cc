#include "scheduler/state/health/fault_log.h"

#include <algorithm>
#include <cmath>

namespace platoon {
namespace {

constexpr Duration kFaultHalfLife = std::chrono::days(90);
constexpr Duration kOneFault = std::chrono::hours(1);
constexpr double kForgottenFaults = 0.25;

double in_days(Duration span) {
  return std::chrono::duration<double, std::ratio<86'400>>(std::max(span, Duration::zero()))
      .count();
}

double faults_at(const FaultRecord& record, Time now) {
  return record.faults * std::exp2(-in_days(now - record.last_fault) / in_days(kFaultHalfLife));
}

}  // namespace

bool FaultLog::open(const std::string& node, Time now) {
  const auto [entry, added] = history_.nodes.try_emplace(node);
  FaultRecord& record = entry->second;
  if (!added && !record.returned) return false;
  has_changed_ = true;
  record.returned.reset();
  if (!added && now < record.last_fault + kOneFault) return false;
  record = {faults_at(record, now) + 1, now};
  return true;
}

void FaultLog::close(const std::string& node, Time now) {
  if (!is_open(node)) return;
  history_.nodes[node].returned = now;
  has_changed_ = true;
}

bool FaultLog::is_open(const std::string& node) const {
  const auto found = history_.nodes.find(node);
  return found != history_.nodes.end() && !found->second.returned;
}

// In InfiniteHBD's trace a node fails about a hundred times as often as others on the day of its
// return, and that falls with the time since, until it is like any other after about three months.
int FaultLog::risk(const std::string& node, Time now) const {
  const auto found = history_.nodes.find(node);
  if (found == history_.nodes.end()) return 0;
  const FaultRecord& record = found->second;
  const double days_back = in_days(now - record.returned.value_or(now));
  const double odds = faults_at(record, now) * in_days(kFaultHalfLife) / (days_back + 1);
  return odds < 1 ? 0 : std::min(1 + std::ilogb(odds), NodeHealth::kMostRisk);
}

std::optional<Time> FaultLog::review(const std::string& node, Time now) {
  const auto found = history_.nodes.find(node);
  if (found == history_.nodes.end() || !found->second.returned) return std::nullopt;
  if (faults_at(found->second, now) >= kForgottenFaults)
    return now + std::max<Duration>((now - *found->second.returned) / 4, std::chrono::hours(6));
  history_.nodes.erase(found);
  has_changed_ = true;
  return std::nullopt;
}

void FaultLog::merge(const FaultHistory& stored, Time now) {
  for (const auto& [node, record] : stored.nodes) {
    FaultRecord& own = history_.nodes[node];
    if (faults_at(own, now) <= faults_at(record, now)) own = record;
  }
  has_changed_ = history_ != stored;
}

}  // namespace platoon
