#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "model/pod.h"

namespace platoon {

// What a controller's object says of its pods. Its key is "Kind:namespace/name".
struct Workload {
  static constexpr std::string_view kKind = "Workload";

  // The pods of one template.
  struct Role {
    std::string name;
    int pods = 0;
    int minimum = 0;
    int batch = 1;          // The pods of one Job of a JobSet, or of one replica of a Ray group.
    int batch_minimum = 1;  // How many of those a batch needs.
    bool is_late = false;   // They are made only after those of another role have started.
    std::string stage;      // The roles that must have completed first.
    Pod pattern;

    bool operator==(const Role&) const = default;
  };

  int most_pods = 0;       // The most pods that one gang has at a time.
  bool is_staged = false;  // Some pods are made only after others have started.
  bool fails_on_eviction = false;
  int evictions_left = std::numeric_limits<int>::max();  // After more, it fails for good.
  bool is_over = false;          // It has finished, is suspended or is being deleted.
  std::vector<Role> roles;       // Left out if all pods are alike.
  int minimum = 0;               // If it states one, that replaces those of the roles.
  std::optional<int> min_roles;  // All, if not set.
  int finished = 0;              // Pods that have ended and will not be made again.
  std::string queue;
  std::string priority_class;
  Time created;
  Lineage lineage;

  bool operator==(const Workload&) const = default;
};

// What the API server lets the daemon see of a kind. Its key is the prefix of that kind's keys,
// or else its name.
// Offline there is none, and an object that is not in the files will never come.
struct KindAccess {
  static constexpr std::string_view kKind = "KindAccess";

  enum class State { kReadable, kAbsent, kForbidden };
  State state = State::kReadable;
  std::string path;  // Of the collection across all namespaces.
};

// No object: the server's word that there is no workload of this key.
struct OwnerAbsent {
  static constexpr std::string_view kKind = "OwnerAbsent";

  Time pods_until;  // It holds for the pods that were made by then.
};

struct DisruptionBudget {
  static constexpr std::string_view kKind = "PodDisruptionBudget";

  std::optional<LabelSelector> selector;
  int allowed = 0;
  // The Eviction API lets a pod that is not ready go without spending the budget.
  bool lets_unready_go = false;
};

}  // namespace platoon
