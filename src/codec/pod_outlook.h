#pragma once

// What the scheduler writes on a waiting pod, so that its owner needs no other rights.

#include <optional>
#include <string>
#include <string_view>

#include "model/time.h"

namespace platoon {

struct PodOutlook {
  static constexpr std::string_view kPlace = "platoon.sched/place-in-line";
  static constexpr std::string_view kStartsBy = "platoon.sched/starts-by";
  static constexpr std::string_view kQueue = "platoon.sched/waits-in";

  int place = 0;  // From 1, or 0 for none.
  std::optional<Time> starts_by;
  std::string queue;

  bool empty() const { return *this == PodOutlook(); }
  bool operator==(const PodOutlook&) const = default;
};

}  // namespace platoon
