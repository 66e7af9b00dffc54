#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <thread>

#include "explain/jobs.h"
#include "kubeclient/client.h"

namespace platoon {

using OutlooksByUid = std::map<std::string, PodOutlook>;

struct OutlookWrite {
  const Pod* pod;
  PodOutlook outlook;  // An empty one is taken off the pod.
};

// The writes that would bring the pods up to date, the most useful first. Small changes far back in
// the line are left out, since every start would otherwise be a write for each pod.
std::vector<OutlookWrite> outlook_writes(const Snapshot& snapshot, const JobSurvey& survey,
                                         const OutlooksByUid& written);

// Forecasts on a copy of the cluster, and writes the result on the waiting pods. It does both on a
// thread of its own, and rests so that it takes about a twentieth of a core.
class OutlookWriter {
 public:
  OutlookWriter(kube::Client& client, std::function<bool()> may_write)
      : client_(client), may_write_(std::move(may_write)) {}

  bool is_busy() const { return is_busy_; }
  // Whether the last round has left writes for the next.
  bool is_behind() const { return is_behind_; }
  void start_round(Snapshot snapshot, SchedulerOptions options, OutlooksByUid written);

 private:
  bool write(const OutlookWrite& write, const std::stop_token& stop);

  kube::Client& client_;
  std::function<bool()> may_write_;
  std::atomic<bool> is_busy_ = false;
  std::atomic<bool> is_behind_ = false;
  int last_failure_ = -1;
  std::jthread thread_;
};

}  // namespace platoon
