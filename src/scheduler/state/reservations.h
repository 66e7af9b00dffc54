#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/diagnosis/diagnosis.h"

namespace platoon {

// The terms on which a job runs in room that is reserved for another.
struct Loan {
  Time end;
  // The holder may then evict it on that ground alone. Otherwise it needs a right by the laws.
  bool is_agreed = false;
};

// What the actions know of a waiting job's reservation, besides its hold. It outlasts a hold that
// has had to give way.
struct Reservation {
  std::optional<Time> formed_at;      // Nothing while the job only asks for one.
  bool is_guaranteed = false;         // At its start, the job will be within its queue's guarantee.
  std::vector<std::string> blockers;  // The uids of the pods that must end first.
  std::map<std::string, Loan> guests;  // The pods that have borrowed its room, by uid.
  std::set<std::string> victims;       // The uids of the pods that it will reclaim.
  // The younger jobs that have had its room by users' turns: of other namespaces, and of its own.
  std::array<std::set<std::string>, 2> passed_by;

  Time inherited_wait = Time::max();  // Since when the jobs that it has displaced have waited.
  Time told_start = Time::min();      // The expected start that its message names.
  Time planned_at = Time::min();
  Time plan_again_at = Time::min();
  Time lapses_at = Time::max();
  std::optional<cause::CannotReserve> refusal;  // Why the last plan did not form.
};

// By the key of the job's group.
using Reservations = std::map<std::string, Reservation>;

}  // namespace platoon
