#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/rule_plugin.h"
#include "scheduler/state/quarantine.h"

namespace platoon {

// Whether a kubelet that rejects a pod for this reason is likely to reject others too.
bool is_fault_of_node(const std::string& reason);

// Keeps a job from the nodes whose kubelets keep rejecting something that it asks for, such as a
// sysctl. If those were set aside for all, one bad Deployment would close the whole cluster.
class Rejections final : public ConstraintPlugin {
 public:
  // By names, which outlast a restart of the job. Pods without a controller count as one job if
  // they have the same images.
  struct Job {
    std::string ns;
    std::string controller;
    std::vector<ImageId> images;

    auto operator<=>(const Job&) const = default;
  };
  using Records = std::map<Job, Quarantine>;

  static Job job_of(const Pod& pod);

  Rejections();
  ~Rejections() override;

  // These are as Quarantine's.
  bool strike(const Job& job, const std::string& node, Time now) {
    return records[job].strike(node, now);
  }
  std::vector<std::string> release(Time now);
  std::optional<Time> next_release() const;

  Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) override;

  Records records;

 private:
  struct Rules;

  std::unique_ptr<Rules> rules_;
};

}  // namespace platoon
