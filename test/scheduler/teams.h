#pragma once

// Queues and their jobs, for the tests of sharing.

#include <fmt/format.h>

#include <initializer_list>
#include <string>
#include <vector>

#include "cluster/world.h"

namespace platoon::test {

inline constexpr int kHour = 3600;
inline constexpr int kDay = 24 * kHour;

// A configuration. `args` are more arguments of the plugin, and `plugins` more entries beside it.
inline std::string with_queues(const std::string& queues, const std::string& plugins = "",
                               const std::string& args = "") {
  return fmt::format(
      "profiles: [{{pluginConfig: [{{name: Queues, args: {{queues: [{}], {}}}}}, {}]}}]", queues,
      args, plugins);
}

// An entry of `with_queues`, with its comma.
inline std::string team(const std::string& name, int guaranteed, const std::string& more = "") {
  return fmt::format("{{name: {}, guaranteed: {{nvidia.com/gpu: {}}}, {}}}, ", name, guaranteed,
                     more);
}

inline std::vector<Pod> queued(const std::string& queue, const std::string& name, int members,
                               int gpus, int priority = 0) {
  std::vector<Pod> pods = make_gang(name, members, gpus);
  for (Pod& pod : pods) {
    pod.queue = queue;
    pod.priority = priority;
  }
  return pods;
}

// Binds the pods to the nodes with these numbers.
inline std::vector<Pod> on(std::initializer_list<int> nodes, std::vector<Pod> pods) {
  auto pod = pods.begin();
  for (const int node : nodes) (pod++)->node_name = 'n' + std::to_string(node);
  return pods;
}

inline std::vector<Pod> lasting(int seconds, std::vector<Pod> pods) {
  for (Pod& pod : pods) pod.runtime = std::chrono::seconds(seconds);
  return pods;
}

// Starts a job of 8 GPUs on each node from `first` to `last`. They are named NAME1-0 and so on.
inline void fill(World& world, const std::string& queue, const std::string& name, int first,
                 int last, int priority = 0) {
  for (int node = first; node <= last; ++node)
    world.add(on({node}, queued(queue, name + std::to_string(node), 1, 8, priority)));
}

// Lets the victims go, and the engine answer.
inline void finish_evictions(World& world) {
  for (const std::string& name : world.evicted()) world.remove(name);
  world.run();
}

}  // namespace platoon::test
