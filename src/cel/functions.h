#pragma once

// The functions and operators that evaluate all their arguments. To add one, add a row to a table.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cel/budget.h"
#include "cel/value.h"
#include "model/result.h"

namespace platoon::cel {

inline constexpr const char* kTooLarge = "the value is too large";

// The arguments, with the receiver first. They have the types that the overload asks for.
struct Call {
  std::span<const Value> arguments;
  // The weight of arguments and result is paid for already. This is for work beyond that.
  Budget& budget;

  const Value& operator[](size_t index) const { return arguments[index]; }
  bool has(size_t index) const { return index < arguments.size(); }
  const std::string& text(size_t index) const { return arguments[index].text(); }
  int64_t integer(size_t index) const { return arguments[index].as<int64_t>(); }
};

using Outcome = Result<Value>;

struct Overload {
  std::string_view name;  // Starts with a dot for a method.
  std::vector<Type> parameters;
  Outcome (*run)(Call call);
};

std::vector<Overload> conversion_functions();
std::vector<Overload> kubernetes_functions();
std::vector<Overload> list_functions();
std::vector<Overload> operator_functions();
std::vector<Overload> optional_functions();
std::vector<Overload> regex_functions();
std::vector<Overload> string_functions();

// Looks in all the tables above.
std::vector<const Overload*> overloads_of(std::string_view name);

// Runs the first overload that takes the arguments. All have one name, and the right arity.
Outcome call_overload(std::span<const Overload* const> overloads, Call call);

// The name without the leading dot of a method.
std::string_view plain_name(std::string_view name);

// The error for arguments of the wrong types.
tl::unexpected<Error> no_overload(std::string_view name, Call call);

inline Value count_value(size_t count) { return Value(static_cast<int64_t>(count)); }

}  // namespace platoon::cel
