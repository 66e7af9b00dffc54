#include "replay/made_trace.h"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/objects.h"
#include "replay/inputs.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

std::string random_queues(Dice& dice, int nodes) {
  std::string queues = "{name: p}";
  const bool is_tree = dice.chance(50);
  int left = nodes * 8;
  for (const char* name : {"a", "b", "c"}) {
    const int guaranteed = std::min(left, dice.pick({0, 0, 4, 8, 12}));
    left -= guaranteed;
    queues += fmt::format(", {{name: {}, guaranteed: {{nvidia.com/gpu: {}}}", name, guaranteed);
    if (is_tree && *name != 'c') queues += ", parent: p";
    for (const char* setting :
         {"maxRuntime: 2h", "defaultRuntime: 1h", "minRuntime: 10m", "priority: 1", "weight: 3"}) {
      if (dice.chance(15)) queues += fmt::format(", {}", setting);
    }
    if (dice.chance(40))
      queues += fmt::format(", order: {}", dice.pick({"StrictFIFO", "ShortestFirst"}));
    if (dice.chance(15)) queues += fmt::format(", userLimit: {{jobs: {}}}", dice.roll(1, 2));
    queues += '}';
  }
  return queues;
}

}  // namespace

SchedulerOptions MadeTrace::options() const {
  // With the checker it would take minutes to find a loop.
  return unchecked(options_from(fmt::format(
      "profiles: [{{pluginConfig: [{{name: Queues, args: {{queues: [{}]}}}}]}}]", queues)));
}

Scenario MadeTrace::scenario() const {
  const bool has_users = std::ranges::count(rows.substr(0, rows.find('\n')), ',') == 8;
  const TempDir folder;
  ReplayInputs inputs{.nodes = fmt::format("{}x8", nodes)};
  inputs.trace = folder.write(
      "trace.csv",
      fmt::format("name,submit,duration,members,gpus,priority,queue,expected_runtime{}\n{}",
                  has_users ? ",user" : "", rows));
  const SchedulerOptions config = options();
  return load_scenario(inputs, {&config, 1}).value().scenario;
}

std::string MadeTrace::text() const { return fmt::format("{} nodes, {}\n{}", nodes, queues, rows); }

MadeTrace random_trace(Dice& dice, bool is_truthful) {
  MadeTrace trace{.nodes = dice.roll(2, 4)};
  trace.queues = random_queues(dice, trace.nodes);
  for (int job = dice.roll(4, 16); job > 0; --job) {
    trace.rows += fmt::format("j{},{},", job, dice.roll(0, 20'000));
    const int duration = dice.pick({500, 5'000, 20'000, 100'000, 300'000});
    trace.rows += fmt::format("{},{},", duration, dice.pick({1, 1, 1, 2, trace.nodes}));
    trace.rows += fmt::format("{},", dice.pick({1, 2, 4, 8}));
    trace.rows += fmt::format("{},", dice.pick({0, 0, 5, 9}));
    trace.rows += fmt::format("{},", dice.pick({"a", "b", "c"}));
    trace.rows += is_truthful ? std::to_string(duration) : dice.pick({"", "", "600", "20000"});
    trace.rows += fmt::format(",{}\n", dice.pick({"u", "v", "w"}));
  }
  return trace;
}

}  // namespace platoon::test
