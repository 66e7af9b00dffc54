#pragma once

#include <map>
#include <optional>
#include <string>

#include "scheduler/actions/action.h"

namespace platoon {

// It can only rule out a group of some queue, such as one with a misspelled selector.
bool could_ever_start(const Cluster& cluster, const Group& group);

// A queue's waiting jobs that, taken in order, fit its guarantee or its fair share.
struct Entitled {
  double gpus = 0;  // In thousandths.
  std::optional<Time> oldest;
};

Entitled entitled_in(const Context& context, const Queue& queue);

// Law 5: since when each queue has had an entitled job waiting, without a break.
class Patience {
 public:
  // Call it at the end of each cycle.
  void update(const Context& context);
  bool has_run() const { return has_run_; }
  const std::map<std::string, Time>& by_queue() const { return since_; }
  void resume(std::map<std::string, Time> by_queue) { since_ = std::move(by_queue); }
  // When the group may carry out an outsized plan.
  Time end_for(const Context& context, const Group& group) const;

 private:
  Time since(const Queue& queue, Time oldest, Time now) const;

  bool has_run_ = false;
  std::map<std::string, Time> since_;  // By the queue's name.
};

}  // namespace platoon
