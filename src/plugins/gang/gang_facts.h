#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugins/gang/inference.h"
#include "plugins/gang/runs.h"

namespace platoon {

// The pods of a gang that one owner makes. Only prefill with decode has several.
struct GangPart {
  std::vector<const Pod*> pods;  // By rank.
  Owner owner;
  Roles roles;
  int minimum = 1;
};

// What both foresee() and admit() need to know of a gang.
struct GangFacts {
  const PodGroup* object = nullptr;
  std::vector<const Pod*> pods;           // By rank, with those that have succeeded in this run.
  std::map<std::string, GangPart> parts;  // By their role in a service.
  int minimum = 0;
  int started = 0;
  Collected collected;
  std::optional<Diagnosis> wait;

  const GangPart& main() const { return parts.begin()->second; }
};

// The object that makes a member.
Owner owner_of(const Pod& pod, const Members& members);

// The gang has a pod that has not succeeded.
GangFacts gather_facts(const Members& members);

}  // namespace platoon
