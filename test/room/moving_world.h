#pragma once

#include "health/ailing_world.h"

namespace platoon::test {

// A world whose running jobs have ages, and may be moved.
class MovingWorld : public AilingWorld {
 protected:
  Pod aged(Pod pod, int seconds) {
    pod.created = pod.started = in(-seconds);
    return pod;
  }
  Pod running(const std::string& name, const std::string& node, int gpus, int seconds = 60) {
    Pod pod = aged(make_pod(name, gpus), seconds);
    pod.node_name = node;
    pod.controller = {"Job", name, "job-" + name};
    return pod;
  }
  static Pod movable(Pod pod) { return annotated(std::move(pod), marks::kMovable, "true"); }
  static Pod asking(Pod pod, const std::string& notice) {
    return annotated(std::move(pod), marks::kEvictionNotice, notice);
  }
  static Pod urgent(Pod pod) {
    pod.priority = 10;
    return pod;
  }
  void report(const std::string& name, Time time) {
    world.cluster().server().report_checkpoint(world.pod(name).uid, time);
  }
  bool has_notice(const std::string& name) { return world.pod(name).evict_at != Time::min(); }

  // Half of each of two nodes is free, and a pod that needs a whole one has waited for two hours.
  void fragment(const Pod& mover) {
    world.add_nodes(2);
    world.add(mover);
    world.add(running("fixed", "n2", 4));
    world.add(aged(make_pod("big", 8), 2 * kHour));
  }
};

}  // namespace platoon::test
