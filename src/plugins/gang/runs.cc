#include "plugins/gang/runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace platoon {
namespace {

// A JobSet's stages are Jobs of their own.
std::string_view run_of(const Pod& pod) {
  return pod.labels.find("jobset.sigs.k8s.io/jobset-uid")
      .value_or(pod.controller ? std::string_view(pod.controller->uid) : "");
}

// When the last of the controllers that now have members came to be.
Time start_of_run(const Members& members, std::span<const Pod* const> live) {
  Time first_pod = Time::max();
  Time last_controller = Time::min();
  std::set<std::string_view> seen;
  for (const Pod* pod : live) {
    first_pod = std::min(first_pod, pod->created);
    if (!pod->controller || !seen.insert(pod->controller->uid).second) continue;
    if (const Workload* workload = controller_of(*pod, members.objects).workload)
      last_controller = std::max(last_controller, workload->created);
  }
  return last_controller == Time::min() ? first_pod : last_controller;
}

std::string_view revision_of(const Pod& pod) {
  return pod.labels.find("pod-template-hash")
      .value_or(pod.labels.find("controller-revision-hash").value_or(""));
}

std::string updater_of(const Pod& pod) {
  std::string deployment = deployment_of(pod);
  return deployment.empty() && pod.controller ? pod.controller->name : deployment;
}

bool is_of_job(const Pod& pod) { return pod.controller && pod.controller->kind == "Job"; }

}  // namespace

std::vector<const Pod*> succeeded_in_this_run(const Members& members,
                                              std::span<const Pod* const> live) {
  if (members.succeeded.empty()) return {};
  std::set<std::string_view> runs;
  for (const Pod* pod : live) runs.insert(run_of(*pod));
  runs.erase("");
  const Time start = start_of_run(members, live);
  std::vector<const Pod*> found;
  // A pod of another controller counts if it has started beside the present ones.
  std::ranges::copy_if(members.succeeded, std::back_inserter(found), [&](const Pod* pod) {
    return runs.contains(run_of(*pod)) ||
           (pod->started >= start && (pod->started_with > 0 || !members.placed.empty()));
  });
  return found;
}

Collected collected_members(const Members& members, std::span<const Pod* const> pods,
                            const Owner& owner, std::span<const Workload::Role* const> roles) {
  Collected jobs;
  for (const Pod* pod : pods) {
    if (is_of_job(*pod)) jobs[pod->controller->name] -= pod->phase == PodPhase::kSucceeded ? 1 : 0;
  }
  for (const Workload::Role* role : roles) {
    for (int i = 0; owner.kind == "JobSet" && i * role->batch < role->pods; ++i)
      jobs.try_emplace(fmt::format("{}-{}-{}", owner.name, role->name, i), 0);
  }
  for (auto& [name, count] : jobs) {
    const Workload* job = find_owner("Job", name, pods.front()->ns, members.objects).workload;
    if (job != nullptr) count += job->finished;
  }
  std::erase_if(jobs, [](const auto& entry) { return entry.second <= 0; });
  return jobs;
}

void credit_subgroups(const Collected& collected, GangSpec& spec) {
  if (collected.empty()) return;
  for (GangSpec& child : spec.children) {
    std::set<std::string_view> seen;
    for (const RankedPod& member : child.members) {
      if (!is_of_job(*member.pod) || !seen.insert(member.pod->controller->name).second) continue;
      if (const auto job = collected.find(member.pod->controller->name); job != collected.end())
        child.min_pods = std::max(child.min_pods - job->second, 0);
    }
    credit_subgroups(collected, child);
  }
}

std::vector<const Pod*> of_newest_revision(std::span<const Pod* const> pods) {
  std::map<std::string, const Pod*> newest;
  const auto age = [](const Pod* pod) { return std::pair(pod->created, pod->node_name.empty()); };
  for (const Pod* pod : pods) {
    if (revision_of(*pod).empty()) continue;
    const Pod*& known = newest[updater_of(*pod)];
    if (known == nullptr || age(pod) > age(known)) known = pod;
  }
  std::vector<const Pod*> found(pods.begin(), pods.end());
  if (newest.empty()) return found;
  std::erase_if(found, [&](const Pod* pod) {
    return !revision_of(*pod).empty() &&
           revision_of(*pod) != revision_of(*newest[updater_of(*pod)]);
  });
  return found;
}

bool is_updating(const Members& members) {
  std::map<std::string, std::set<std::string_view>> waiting;
  // A bind that is out may yet fail.
  for (const auto* pods : {&members.ready, &members.blocked, &members.placed}) {
    for (const Pod* pod : *pods) {
      if (pod->node_name.empty() && !revision_of(*pod).empty())
        waiting[updater_of(*pod)].insert(revision_of(*pod));
    }
  }
  return !waiting.empty() && std::ranges::any_of(members.placed, [&](const Pod* pod) {
    const auto revisions = waiting.find(updater_of(*pod));
    return revisions != waiting.end() && revisions->second != std::set{revision_of(*pod)};
  });
}

}  // namespace platoon
