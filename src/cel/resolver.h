#pragma once

#include <string>
#include <vector>

#include "cel/tree.h"
#include "model/result.h"

namespace platoon::cel {

// Expands macros, and ties each name to a variable, a type or functions. Types are not checked:
// the API server has done that.
Result<void> resolve(Expr& expr, std::vector<std::string> variables);

}  // namespace platoon::cel
