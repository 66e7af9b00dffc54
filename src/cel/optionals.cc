// Making and opening optionals. or(), orValue() and optMap() are lazy, so the evaluator has them.

#include "cel/functions.h"

namespace platoon::cel {
namespace {

bool is_zero(const Value& value) {
  if (value.is_number()) return to_double(value) == 0;
  if (value.is(Type::kBool)) return !value.as<bool>();
  if (value.is(Type::kList)) return value.list().empty();
  if (value.is(Type::kMap)) return value.map().entries.empty();
  if (value.is(Type::kString) || value.is(Type::kBytes)) return value.text().empty();
  return value.is(Type::kNull);
}

Outcome unless_zero(Call call) { return is_zero(call[0]) ? Value::none() : Value::some(call[0]); }

Outcome content(Call call) {
  if (!call[0].content()) return fail("the optional has no value");
  return *call[0].content();
}

}  // namespace

std::vector<Overload> optional_functions() {
  using enum Type;
  return {
      {"optional.none", {}, [](Call) -> Outcome { return Value::none(); }},
      {"optional.of", {kAny}, [](Call c) -> Outcome { return Value::some(c[0]); }},
      {"optional.ofNonZeroValue", {kAny}, unless_zero},
      {".hasValue",
       {kOptional},
       [](Call c) -> Outcome { return Value(c[0].content() != nullptr); }},
      {".value", {kOptional}, content},
  };
}

}  // namespace platoon::cel
