#pragma once

#include <optional>
#include <string>

#include "model/labels.h"

namespace platoon {

struct Controller {
  std::string kind;
  std::string name;
  std::string uid;

  auto operator<=>(const Controller&) const = default;
};

// The part of an object that decides the marks and the gang of the pods below it.
struct Lineage {
  std::optional<Controller> parent;
  // Only the marks that count for those pods.
  Labels labels;
  Labels annotations;

  bool operator==(const Lineage&) const = default;
};

}  // namespace platoon
