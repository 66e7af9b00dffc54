#pragma once

#include <compare>
#include <span>
#include <string>

namespace platoon {

// Effects and operators are kept as text, so one that a later Kubernetes adds just matches nothing.
struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  auto operator<=>(const Taint&) const = default;
};

struct Toleration {
  std::string key;
  std::string op;
  std::string value;
  std::string effect;

  auto operator<=>(const Toleration&) const = default;
};

bool tolerates(std::span<const Toleration> tolerations, const Taint& taint);
// The first NoSchedule or NoExecute taint that is not tolerated, or null.
const Taint* first_untolerated(std::span<const Toleration> tolerations,
                               std::span<const Taint> taints);

}  // namespace platoon
