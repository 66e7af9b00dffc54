#pragma once

#include <memory>
#include <string>

#include "scheduler/plan.h"
#include "scheduler/stats.h"

namespace platoon {

// The daemon's Prometheus metrics. A label holds a word of platoon's or the name of a profile or a
// queue, never that of a pod or a gang. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  std::string text() const;

  void set_leading(const std::string& lease, bool is_leading);
  void count_cycle(double seconds);
  void count_plan(const Plan& plan);
  void count_bind(const Bind& bind, bool has_succeeded);
  void count_eviction(Eviction::Cause cause);
  void count_request(std::string_view method, int status);
  void count_shadow(bool agrees);
  void count_reload(bool has_succeeded);
  void set_state_failing(const std::string& topic, bool is_failing);
  // Only one thread may call this.
  void set_stats(const Stats& stats);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace platoon
