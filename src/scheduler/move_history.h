#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/resources.h"
#include "model/time.h"

namespace platoon {

// No object: what a leader stores of its moves, for the next. A job is "namespace/name".
struct MoveHistory {
  static constexpr std::string_view kKind = "MoveHistory";

  struct Move {
    std::string job;
    Time at;

    bool operator==(const Move&) const = default;
  };
  struct Seat {
    std::string job;
    std::string pod;  // The uid of the one that moves.
    std::string node;
    std::string queue;
    Resources requests;
    Time until;

    bool operator==(const Seat&) const = default;
  };

  std::vector<Move> moves;  // Of the last day, oldest first.
  std::vector<Seat> seats;  // Those that no successor has taken yet.
};

}  // namespace platoon
