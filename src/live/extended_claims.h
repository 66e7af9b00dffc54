#pragma once

#include <map>
#include <string>

#include "live/answers.h"
#include "model/pod.h"

namespace platoon {

// A pod that asks for a DeviceClass by a resource's name must be told its claim. Whether a server
// stores that depends on its release and its feature gates, and shows only when it is tried. If it
// does not, the pod and its controller's other pods wait, or they would take room again and again.
class ExtendedClaims {
 public:
  // Makes such a pod unsupported.
  void observe(Pod& pod) {
    if (jobs_.empty() || pod.extended_requests.empty()) return;
    const auto job = jobs_.find(job_of(pod));
    if (job == jobs_.end()) return;
    if (!pod.extended_claim.empty()) {
      jobs_.erase(job);
    } else if (pod.unsupported.empty()) {
      pod.unsupported = job->second.problem;
    }
  }

  // For a pod that has not been seen with its claim. Returns whether to give it up.
  bool finish(const Pod& pod, const Outcome& outcome) {
    if (!outcome.ok() && !answer_to(outcome).is_no()) return false;
    if (jobs_.size() > kMostJobs) jobs_.clear();
    Job& job = jobs_[job_of(pod)];
    if (++job.tries[pod.uid] < kTries) return false;
    job.problem = "The API server does not take the pod's extendedResourceClaimStatus: " +
                  (outcome.ok() ? "its feature gate DRAExtendedResource is off" : outcome.error);
    return true;
  }

 private:
  static constexpr int kTries = 3;
  static constexpr size_t kMostJobs = 10'000;

  struct Job {
    std::map<std::string, int> tries;  // By pod.
    std::string problem;
  };

  static const std::string& job_of(const Pod& pod) {
    return pod.controller ? pod.controller->uid : pod.uid;
  }

  std::map<std::string, Job> jobs_;
};

}  // namespace platoon
