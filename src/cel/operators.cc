// Arithmetic and comparison.

#include <functional>
#include <limits>

#include "cel/functions.h"

namespace platoon::cel {
namespace {

template <class Integer>
Outcome checked(bool has_overflowed, const Integer& result) {
  if (has_overflowed) return fail("integer overflow");
  return Value(result);
}

template <class Integer>
Outcome add(Call call) {
  Integer sum = 0;
  return checked(__builtin_add_overflow(call[0].as<Integer>(), call[1].as<Integer>(), &sum), sum);
}

template <class Integer>
Outcome subtract(Call call) {
  Integer rest = 0;
  return checked(__builtin_sub_overflow(call[0].as<Integer>(), call[1].as<Integer>(), &rest), rest);
}

template <class Integer>
Outcome multiply(Call call) {
  Integer product = 0;
  return checked(__builtin_mul_overflow(call[0].as<Integer>(), call[1].as<Integer>(), &product),
                 product);
}

template <class Integer, class Operation>
Outcome divide(Call call) {
  const __int128_t dividend = call[0].as<Integer>();
  const __int128_t divisor = call[1].as<Integer>();
  if (divisor == 0) return fail("division by zero");
  return checked(dividend / divisor > std::numeric_limits<Integer>::max(),
                 static_cast<Integer>(Operation()(dividend, divisor)));
}

Outcome negate(Call call) {
  int64_t negated = 0;
  return checked(__builtin_sub_overflow(0, call.integer(0), &negated), negated);
}

template <class Operation>
Outcome on_doubles(Call call) {
  return Value(Operation()(call[0].as<double>(), call[1].as<double>()));
}

Outcome order(std::string_view name, bool (*holds)(std::partial_ordering), Call call) {
  const auto ordering = compare(call[0], call[1]);
  if (!ordering) return no_overload(name, call);
  return Value(holds(*ordering));
}

}  // namespace

std::vector<Overload> operator_functions() {
  using enum Type;
  return {
      {"==", {kAny, kAny}, [](Call c) -> Outcome { return Value(equal(c[0], c[1])); }},
      {"!=", {kAny, kAny}, [](Call c) -> Outcome { return Value(!equal(c[0], c[1])); }},
      {"<", {kAny, kAny}, [](Call c) { return order("<", std::is_lt, c); }},
      {"<=", {kAny, kAny}, [](Call c) { return order("<=", std::is_lteq, c); }},
      {">", {kAny, kAny}, [](Call c) { return order(">", std::is_gt, c); }},
      {">=", {kAny, kAny}, [](Call c) { return order(">=", std::is_gteq, c); }},
      {"!", {kBool}, [](Call c) -> Outcome { return Value(!c[0].as<bool>()); }},
      {"-", {kInt}, negate},
      {"-", {kDouble}, [](Call c) -> Outcome { return Value(-c[0].as<double>()); }},
      {"+", {kInt, kInt}, add<int64_t>},
      {"+", {kUint, kUint}, add<uint64_t>},
      {"+", {kDouble, kDouble}, on_doubles<std::plus<>>},
      {"-", {kInt, kInt}, subtract<int64_t>},
      {"-", {kUint, kUint}, subtract<uint64_t>},
      {"-", {kDouble, kDouble}, on_doubles<std::minus<>>},
      {"*", {kInt, kInt}, multiply<int64_t>},
      {"*", {kUint, kUint}, multiply<uint64_t>},
      {"*", {kDouble, kDouble}, on_doubles<std::multiplies<>>},
      {"/", {kInt, kInt}, divide<int64_t, std::divides<>>},
      {"/", {kUint, kUint}, divide<uint64_t, std::divides<>>},
      {"/", {kDouble, kDouble}, on_doubles<std::divides<>>},
      {"%", {kInt, kInt}, divide<int64_t, std::modulus<>>},
      {"%", {kUint, kUint}, divide<uint64_t, std::modulus<>>},
  };
}

}  // namespace platoon::cel
