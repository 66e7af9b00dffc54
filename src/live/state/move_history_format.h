#pragma once

#include <string>
#include <string_view>

#include "model/result.h"
#include "scheduler/move_history.h"

namespace platoon {

// At most 512 KiB. The oldest moves are left out first.
std::string write_move_history(const MoveHistory& history);
Result<MoveHistory> read_move_history(std::string_view text);

}  // namespace platoon
