#include "scheduler/state/rejections.h"

#include <algorithm>
#include <array>

namespace platoon {
namespace {

class AvoidsRejecters final : public Constraint {
 public:
  AvoidsRejecters(Rejections::Job job, const Rejections::Records& records)
      : job_(std::move(job)), records_(records) {}

  Fit filter(const NodeState& node) const override { return bars(node) ? Fit::no() : Fit::yes(); }
  bool bars(const NodeState& node) const override {
    const auto own = records_.find(job_);
    return own != records_.end() && own->second.holds(node.node().name);
  }
  std::string rejection(const NodeState& /*node*/) const override {
    return "node(s) were set aside for rejecting this job's pods";
  }

 private:
  Rejections::Job job_;
  const Rejections::Records& records_;
};

}  // namespace

bool is_fault_of_node(const std::string& reason) {
  constexpr auto kReasons = std::to_array<std::string_view>(
      {"UnexpectedAdmissionError", "TopologyAffinityError", "NodeAffinity", "NodePorts", "Evicted",
       "NodeShutdown", "InvalidNodeInfo"});
  return reason.starts_with("OutOf") || std::ranges::count(kReasons, reason) > 0;
}

struct Rejections::Rules : RulePool<Job, AvoidsRejecters> {};

Rejections::Rejections() : rules_(std::make_unique<Rules>()) {}
Rejections::~Rejections() = default;

Rejections::Job Rejections::job_of(const Pod& pod) {
  return {pod.ns, pod.controller ? pod.controller->name : "", pod.images};
}

std::vector<std::string> Rejections::release(Time now) {
  std::vector<std::string> nodes;
  for (auto& [job, quarantine] : records)
    std::ranges::move(quarantine.release(now), std::back_inserter(nodes));
  std::erase_if(records, [](const auto& entry) { return !entry.second.next_release(); });
  return nodes;
}

std::optional<Time> Rejections::next_release() const {
  std::optional<Time> next;
  for (const auto& [job, quarantine] : records) next = earliest(next, quarantine.next_release());
  return next;
}

Constraints Rejections::constrain(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  if (records.empty()) return {};
  return for_each_pod<Constraints>(pods, [&](const Pod& pod) {
    const Job job = job_of(pod);
    return records.contains(job) ? rules_->get(job, records) : nullptr;
  });
}

}  // namespace platoon
