#include "scheduler/state/bind_refusals.h"

namespace platoon {
namespace {

constexpr Duration kKeptFor = std::chrono::minutes(10);
constexpr Duration kPatience = std::chrono::seconds(30);
constexpr int kStrikes = 3;
constexpr size_t kFewNodes = 2;

// A gang's key outlasts its pods, and the lone pods of one controller learn from each other.
const std::string& job_of(const Group& group) {
  if (group.membership) return group.key;
  const Shared<Controller>& controller = (*group.pods.begin())->controller;
  return controller && !controller->uid.empty() ? controller->uid : group.key;
}

}  // namespace

bool BindRefusals::strike(TrackedPod& pod, const std::string& node, Time now) {
  const std::string& job = job_of(*pod.group);
  const auto known = jobs_.find(job);
  const bool is_new = known == jobs_.end() || !known->second.nodes.contains(node);
  ++pod.refusals;
  if (is_new && pod.refusals < kStrikes) return false;
  Record& record = jobs_.try_emplace(job, Record{.since = now}).first->second;
  record.nodes[node] = Standing::kAvoided;
  record.until = now + kKeptFor;
  return is_new;
}

std::vector<std::string> BindRefusals::avoided_by(const Group& group) const {
  const auto record = jobs_.find(job_of(group));
  if (record == jobs_.end()) return {};
  std::vector<std::string> names;
  for (const auto& [name, standing] : record->second.nodes) {
    if (standing != Standing::kTriedAgain) names.push_back(name);
  }
  return names;
}

bool BindRefusals::justify_taking_room(const Group& group, Time now) const {
  const auto record = jobs_.find(job_of(group));
  return record == jobs_.end() ||
         (record->second.nodes.size() <= kFewNodes && record->second.since + kPatience <= now);
}

bool BindRefusals::relent(const Group& group) {
  const auto record = jobs_.find(job_of(group));
  if (record == jobs_.end()) return false;
  bool has_any = false;
  for (auto& [name, standing] : record->second.nodes) {
    if (standing != Standing::kAvoided) continue;
    standing = Standing::kTriedAgain;
    has_any = true;
  }
  return has_any;
}

void BindRefusals::harden(const Group& group, Time back_at) {
  const auto record = jobs_.find(job_of(group));
  if (record == jobs_.end()) return;
  record->second.until = back_at + kKeptFor;
  for (auto& [name, standing] : record->second.nodes) standing = Standing::kBarred;
}

std::optional<Time> BindRefusals::expiry(const Group& group) const {
  const auto record = jobs_.find(job_of(group));
  return record == jobs_.end() ? std::nullopt : std::optional(record->second.until);
}

void BindRefusals::sweep(Time now) {
  std::erase_if(jobs_, [&](const auto& entry) { return entry.second.until <= now; });
}

}  // namespace platoon
