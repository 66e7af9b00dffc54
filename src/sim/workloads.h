#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/pod.h"
#include "proto/workloads.pb.h"

namespace platoon {

// Plays the Job and Deployment controllers.
class WorkloadExpander {
 public:
  // `pods` are those that exist, and must outlive this.
  explicit WorkloadExpander(std::span<const Pod> pods);

  // How many pods the controller would add. `kind` is Job or Deployment.
  int missing_pods(const std::string& kind, const api::Workload& workload) const;
  void make_pods(const std::string& kind, const api::Workload& workload,
                 const std::function<void(api::Pod)>& add) const;

 private:
  std::span<const Pod* const> pods_of(const std::string& kind, const api::Workload& workload) const;

  std::map<std::string, std::vector<const Pod*>> owned_;  // By "kind/namespace/name".
  std::set<std::string> names_;                           // "namespace/name".
};

}  // namespace platoon
