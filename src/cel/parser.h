#pragma once

#include <string_view>

#include "cel/tree.h"
#include "model/result.h"

namespace platoon::cel {

// The tree is at most kMaxDepth high, so it is safe to walk by recursion.
Result<Expr> parse(std::string_view source);

}  // namespace platoon::cel
