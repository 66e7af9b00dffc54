#pragma once

#include <string>
#include <vector>

#include "cluster/world.h"
#include "model/marks.h"
#include "scheduler/teams.h"
#include "support/matchers.h"

namespace platoon::test {

inline std::string with_health(const std::string& args) {
  return "profiles: [{pluginConfig: [{name: NodeHealth, args: {" + args + "}}]}]";
}

inline constexpr const char* kWithoutHealth =
    "profiles: [{plugins: {multiPoint: {disabled: [{name: NodeHealth}]}}}]";

// A world in which nodes and pods fail, and the test plays the jobs' controllers.
class AilingWorld : public testing::Test {
 protected:
  Node node(const std::string& name) { return world.cluster().server().nodes().at(name); }

  void set_condition(const std::string& name, const std::string& type, const std::string& status) {
    Node changed = node(name);
    changed.conditions.erase_if([&](const NodeCondition& one) { return one.type == type; });
    changed.conditions.push_back({type, status});
    world.add(changed);
  }
  void sicken(const std::string& name) { set_condition(name, "GpuMemWatch", "True"); }
  void cure(const std::string& name) { set_condition(name, "GpuMemWatch", "False"); }
  void fail_once(const std::string& name) {
    sicken(name);
    world.pass(2 * kHour);
    cure(name);
    world.run();
  }

  void taint(const std::string& name, const std::string& key) {
    Node changed = node(name);
    changed.taints.push_back({.key = key, .effect = "NoSchedule"});
    world.add(changed);
  }
  void cordon(const std::string& name) {
    Node changed = node(name);
    changed.unschedulable = true;
    world.add(changed);
  }
  void take_down(const std::string& name) { taint(name, "node.kubernetes.io/unreachable"); }

  // Racks r0, r1 and so on, with nodes such as r0n0.
  void add_racks(int racks, int nodes) {
    for (int i = 0; i < racks * nodes; ++i) {
      const std::string rack = 'r' + std::to_string(i / nodes);
      world.add(racked_node(rack + 'n' + std::to_string(i % nodes), "b", rack));
    }
  }

  void end(const std::string& name, PodPhase phase) {
    Pod pod = world.pod(name);
    pod.phase = phase;
    world.add(pod);
  }

  // Deletes the pods whose names start so, and returns the successors.
  std::vector<Pod> tear_down(const std::string& prefix) {
    std::vector<Pod> successors;
    for (const auto& [name, pod] : world.pods()) {
      if (!name.starts_with(prefix)) continue;
      Pod& next = successors.emplace_back(pod);
      next.uid += 'x';
      next.node_name.clear();
      next.nominated_node.clear();
      next.phase = PodPhase::kActive;
      next.terminating = false;
      next.leaves_by.reset();
      next.created = next.started = {};
      next.started_with = 0;
    }
    world.remove(prefix);
    return successors;
  }

  Stats::Health health() { return world.scheduler().stats().health; }
  int holds(std::string_view kind) { return world.scheduler().stats().holds.at(kind); }
  Time in(int seconds) { return world.cluster().now() + std::chrono::seconds(seconds); }

  World world;
};

}  // namespace platoon::test
