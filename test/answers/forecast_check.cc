#include "answers/forecast_check.h"

#include <map>

#include "explain/forecast.h"
#include "explain/jobs.h"
#include "live/state/view_format.h"

namespace platoon::test {
namespace {

Snapshot as_stored(Snapshot snapshot) {
  for (ObjectChange& change : snapshot.objects) {
    if (!change.is<EngineMemory>()) continue;
    const std::string text = write_view({.memory = *change.as<EngineMemory>()});
    change = ObjectChange::of("", read_view(text).value().memory);
  }
  return snapshot;
}

// Unlike a replay it gives an evicted pod's successor a new age, as Kubernetes does.
class Reality {
 public:
  Reality(const Scenario& scenario, const OptionsFactory& options)
      : scenario_(scenario),
        options_(options),
        cluster_(options(), {.start = scenario.begin,
                             .on_bind = [this](const Bind& bind, GpuSet) { start(bind.pod.uid); },
                             .on_evict = [this](const Victim& one) { remake(one.pod.uid); }}),
        runs_(scenario.members.size()) {
    for (const Node& node : scenario.nodes) cluster_.apply(node);
    for (int member = 0; member < std::ssize(scenario.members); ++member) {
      cluster_.schedule({scenario.members[member].arrives,
                         [this, member] { create(member, scenario_.members[member].arrives); }});
    }
  }

  std::vector<CheckedStart> run(const std::vector<Time>& times) && {
    for (const Time time : times) {
      cluster_.schedule({time, [] {}});
      while (cluster_.advance(time)) cluster_.cycle();
      ask();
    }
    while (cluster_.advance()) cluster_.cycle();
    return std::move(checks_);
  }

 private:
  void create(int member, Time created) {
    Pod pod = pod_of(scenario_, member, 0);
    pod.scheduler_name = "platoon";
    pod.created = created;
    members_[pod.uid] = member;
    cluster_.apply(std::move(pod));
  }

  void remake(const std::string& uid) {
    const int member = members_.at(uid);
    ++runs_[member];
    cluster_.schedule(
        {cluster_.now(), [this, member] { create(member, cluster_.now() + Duration(1)); }});
  }

  void start(const std::string& uid) {
    const int member = members_.at(uid);
    const JobMember& own = scenario_.members[member];
    for (const size_t check : std::exchange(open_[own.job], {}))
      checks_[check].real = cluster_.now();
    cluster_.schedule({cluster_.now() + own.duration.value_or(Duration()),
                       [this, uid] { cluster_.complete_pod(uid); },
                       [this, member, run = runs_[member]] { return runs_[member] != run; }});
  }

  void ask() {
    const Snapshot snapshot = as_stored(snapshot_of(cluster_.scheduler(), cluster_.now()));
    for (const JobRow& row : survey_jobs(snapshot, options_()).jobs) {
      const Pod& pod = snapshot.pods[row.pods.front()];
      if (!pod.node_name.empty()) continue;
      const int job = scenario_.members[members_.at(pod.uid)].job;
      open_[job].push_back(checks_.size());
      checks_.push_back({scenario_.jobs[job].name, cluster_.now(), row.starts_by});
    }
  }

  const Scenario& scenario_;
  const OptionsFactory& options_;
  VirtualCluster cluster_;
  std::vector<int> runs_;  // By member.
  std::map<std::string, int> members_;
  std::vector<CheckedStart> checks_;
  std::map<int, std::vector<size_t>> open_;  // By job.
};

}  // namespace

std::vector<CheckedStart> check_forecasts(const Scenario& scenario, const OptionsFactory& options,
                                          const std::vector<Time>& times) {
  return Reality(scenario, options).run(times);
}

}  // namespace platoon::test
