#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/demand.h"
#include "model/pod_affinity.h"

namespace platoon {

// What a controller's object says of the pods that it has yet to make. Its key is
// "Kind:namespace/name".
struct Workload {
  static constexpr std::string_view kKind = "Workload";

  struct Role {
    std::string name;
    int pods = 0;
    Demand demand;
  };

  int most_pods = 0;       // The most pods that one gang has at a time.
  bool is_staged = false;  // Some pods are made only after others have started.
  bool fails_on_eviction = false;
  std::vector<Role> roles;  // Left out if all pods are alike.
};

struct DisruptionBudget {
  static constexpr std::string_view kKind = "PodDisruptionBudget";

  std::optional<LabelSelector> selector;
  int allowed = 0;
  // The Eviction API lets a pod that is not ready go without spending the budget.
  bool lets_unready_go = false;
};

}  // namespace platoon
