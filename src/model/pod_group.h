#pragma once

#include <optional>
#include <string>

#include "model/time.h"

namespace platoon {

// A PodGroup of scheduler-plugins (scheduling.x-k8s.io/v1alpha1).
struct PodGroup {
  std::string uid;
  std::string ns;
  std::string name;
  Time created;
  int min_members = 1;
  std::optional<Duration> permit_timeout;  // From a scheduleTimeoutSeconds above 0.

  bool operator==(const PodGroup&) const = default;
};

}  // namespace platoon
