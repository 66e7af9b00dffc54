#include <algorithm>
#include <map>
#include <set>

#include "model/gpu_links.h"
#include "plugins/gang/catalog.h"
#include "replay/page/report.h"
#include "replay/page/report_page.h"

namespace platoon {
namespace {

ReplayJson usage_column(const char* name, const GpuUsage& usage) {
  return {{"config", name},
          {"gpusAllocated", usage.allocated.floor()},
          {"utilization", usage.utilization()},
          {"fragmentation", usage.fragmentation()},
          {"freeNodes", usage.free_nodes}};
}

// The map's data. Its time counts decisions: 0 is the snapshot, and each job placed adds 1.
class DecisionMap {
 public:
  DecisionMap(const Snapshot& before, const Simulation& simulation,
              const std::vector<std::string>& gpu_resources)
      : before_(before), catalog_(before.objects), gpu_resources_(gpu_resources) {
    for (size_t i = 0; i < before.nodes.size(); ++i) node_ids_[before.nodes[i].name] = i;
    for (const Pod& pod : before.pods) pods_[pod.uid] = &pod;
    std::vector<int> step_of_placement;
    std::map<std::string, int> first_steps;
    std::string last;
    for (const Placement& placement : simulation.placements) {
      const PodRef& pod = placement.bind.pod;
      const std::string title = pod.group.empty() ? pod.key() : pod.group;
      if (title != last) first_steps.try_emplace(title, ++steps_);
      last = title;
      step_of_placement.push_back(steps_);
    }
    const auto leave = [&](const PodRef& pod, const std::string& beneficiary) {
      const auto [first, is_new] = first_steps.try_emplace(beneficiary, steps_ + 1);
      steps_ += is_new ? 1 : 0;
      leaves_at_[pod.uid] = first->second;
    };
    for (const Eviction& eviction : simulation.preemptions) {
      for (const Victim& victim : eviction.victims) leave(victim.pod, eviction.beneficiary);
    }
    for (const PodMove& move : simulation.moves) leave(move.pod, move.beneficiary);
    for (const Pod& pod : before.pods) {
      const auto node = node_ids_.find(pod.node_name);
      if (node == node_ids_.end() || pod.phase != PodPhase::kActive) continue;
      add(pod, node->second, 0, indexes_of(before.nodes[node->second].gpus.held_by(pod.key())));
    }
    for (const PodMove& move : simulation.moves) {
      const int step = leaves_at_.extract(move.pod.uid).mapped();
      const Pod& pod = *pods_.at(move.pod.uid);
      add(pod, node_ids_.at(move.to), step, {});
      // Its GPUs have been counted on its old node.
      const auto job = job_ids_.find(catalog_.job_of(pod));
      if (job != job_ids_.end())
        jobs_[job->second].second -= gpus_in(pod.demand.requests, gpu_resources_);
    }
    for (size_t i = 0; i < simulation.placements.size(); ++i) {
      const Placement& placement = simulation.placements[i];
      Pod pod = *pods_.at(placement.bind.pod.uid);
      set_claimed_gpus(pod.demand.requests, placement.claimed_gpus);
      add(pod, node_ids_.at(placement.bind.node), step_of_placement[i], placement.gpus);
    }
  }

  // Its number on the page.
  size_t job_of(const std::string& uid) { return job_of(*pods_.at(uid)); }
  size_t job_of(const Pod& pod) {
    const auto [entry, is_new] = job_ids_.try_emplace(catalog_.job_of(pod), job_ids_.size());
    if (is_new) jobs_.emplace_back(entry->first, 0);
    jobs_[entry->second].second += gpus_in(pod.demand.requests, gpu_resources_);
    return entry->second;
  }

  ReplayJson data(const std::string& rack_label, ReplayJson pending) && {
    ReplayJson nodes = ReplayJson::array();
    ReplayJson capacity = ReplayJson::array();
    for (const Node& node : before_.nodes) {
      const int gpus = gpus_in(node.allocatable, gpu_resources_);
      capacity.insert(capacity.end(), {0, nodes.size(), gpus});
      nodes.push_back({node.name, node.labels.find(rack_label).value_or(""), gpus});
    }
    ReplayJson run = {{"config", "GPUs"}};
    run["capacity"] = std::move(capacity);
    run["stays"] = std::move(stays_);
    run["indexes"] = std::move(indexes_);
    run["pending"] = std::move(pending);
    ReplayJson data = {{"kind", "simulate"}, {"end", steps_}, {"jobs", jobs_}};
    data["nodes"] = std::move(nodes);
    data["runs"].push_back(std::move(run));
    return data;
  }

 private:
  void add(const Pod& pod, size_t node, int from, const std::vector<int>& indexes) {
    const int gpus = gpus_in(pod.demand.requests, gpu_resources_);
    if (gpus == 0) return;
    const auto leaves = leaves_at_.find(pod.uid);
    stays_.insert(stays_.end(), {from, leaves == leaves_at_.end() ? steps_ + 1 : leaves->second,
                                 job_of(pod), node, gpus, Spell::Use::kWorking});
    indexes_.push_back(indexes);
  }

  const Snapshot& before_;
  GangCatalog catalog_;
  const std::vector<std::string>& gpu_resources_;
  std::map<std::string_view, size_t> node_ids_;
  std::map<std::string_view, const Pod*> pods_;
  std::map<std::string_view, int> leaves_at_;
  std::map<std::string, size_t> job_ids_;
  std::vector<std::pair<std::string, int64_t>> jobs_;
  ReplayJson stays_ = ReplayJson::array();
  ReplayJson indexes_ = ReplayJson::array();
  int steps_ = 0;
};

}  // namespace

std::string simulation_report(const Snapshot& before, const Simulation& simulation,
                              const std::vector<std::string>& gpu_resources,
                              const std::string& rack_label) {
  DecisionMap map(before, simulation, gpu_resources);
  ReplayJson pending = ReplayJson::array();
  std::set<size_t> listed;
  for (const Wait& wait : simulation.pending) {
    const size_t job = map.job_of(wait.pod.uid);
    if (listed.insert(job).second) pending.push_back({job, wait.status.message});
  }
  ReplayJson data = std::move(map).data(rack_label, std::move(pending));
  data["columns"] = {usage_column("before", simulation.before),
                     usage_column("after", simulation.after)};
  ReplayJson& preemptions = data["preemptions"] = ReplayJson::array();
  for (const Eviction& eviction : simulation.preemptions) {
    for (const Victim& victim : eviction.victims)
      preemptions.push_back({victim.pod.key(), victim.node, eviction.beneficiary});
  }
  for (const PodMove& move : simulation.moves)
    data["moves"].push_back({move.pod.key(), move.from, move.to, move.beneficiary});
  return report_page(data);
}

}  // namespace platoon
