#pragma once

#include <string>

#include "faults/lagging_cluster.h"
#include "faults/verdicts.h"
#include "live/coordinator.h"
#include "sharing/engine_view.h"

namespace platoon::test {

// Adds sick nodes, maintenance, spot capacity, spares and whole restarts to a fault simulation.
class FailingHardware {
 public:
  FailingHardware(Dice& dice, LaggingCluster& cluster) : dice_(dice), cluster_(cluster) {}

  static void configure(SchedulerOptions& options);
  void equip(Scene::Node& node);
  void equip(Scene::Job& job, Time now);
  void disturb(Time now);

  // Returns what is wrong with the evacuations and the spares, or nothing.
  static std::string judge(const Coordinator::Step& step, const View& view, const Stats& stats,
                           Verdicts& verdicts);

 private:
  void restart_jobs_on(const std::string& node, Time now);

  Dice& dice_;
  LaggingCluster& cluster_;
};

}  // namespace platoon::test
