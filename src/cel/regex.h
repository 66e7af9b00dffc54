#pragma once

#include <string>
#include <string_view>

#include "cel/budget.h"
#include "cel/value.h"
#include "model/result.h"

namespace platoon::cel {

// A value of the type kRegex, from RE2's syntax. A short pattern can compile to a large program,
// so `budget` pays for the program.
Result<Value> compile_regex(const std::string& pattern, Budget& budget);

// Whether the function's second argument is a pattern, which may be passed compiled.
bool takes_pattern(std::string_view function);

}  // namespace platoon::cel
