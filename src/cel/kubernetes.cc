// Kubernetes' additions to CEL: quantities and semantic versions.

#include "cel/functions.h"
#include "model/text.h"

namespace platoon::cel {
namespace {

Millis millis_of(const Value& value) {
  return value.is(Type::kInt) ? Millis{value.as<int64_t>()} * 1000 : value.as<Quantity>().millis;
}

Outcome quantity(Call call) {
  // A manifest may have blanks around a quantity, but an expression may not.
  const bool has_blanks = call.text(0).find_first_of(" \t\r\n") != std::string::npos;
  const std::optional<Millis> millis = parse_quantity(call.text(0));
  if (has_blanks || !millis) return fail(quote_text(call.text(0)) + " is no quantity");
  return Value(Quantity{*millis});
}

Outcome semver(Call call) {
  const bool is_loose = call.has(1) && call[1].as<bool>();
  call.budget.spend(call.text(0).size());
  return (is_loose ? Semver::parse_loosely : Semver::parse)(call.text(0)).map(Value::of_semver);
}

template <Outcome (*Parse)(Call)>
Outcome succeeds(Call call) {
  return Value(Parse(call).has_value());
}

int64_t sign_of(std::strong_ordering order) { return std::is_gt(order) - std::is_lt(order); }

int64_t order_of(Call call) {
  return sign_of(call[0].is(Type::kSemver) ? call[0].semver().compare(call[1].semver())
                                           : millis_of(call[0]) <=> millis_of(call[1]));
}

Outcome compare_to(Call call) { return Value(order_of(call)); }

Outcome is_greater(Call call) { return Value(order_of(call) > 0); }

Outcome is_less(Call call) { return Value(order_of(call) < 0); }

Outcome sign(Call call) { return Value(sign_of(millis_of(call[0]) <=> 0)); }

template <int Sign>
Outcome add_quantities(Call call) {
  constexpr Millis kMost = Millis{1} << 120;  // So that no sum of two can overflow.
  const Millis sum = millis_of(call[0]) + Sign * millis_of(call[1]);
  if (sum > kMost || sum < -kMost) return fail("quantity overflow");
  return Value(Quantity{sum});
}

Outcome as_integer(Call call) {
  const Millis millis = millis_of(call[0]);
  const auto whole = static_cast<int64_t>(millis / 1000);
  if (Millis{whole} * 1000 != millis) return fail("the quantity is no 64-bit integer");
  return Value(whole);
}

Outcome as_double(Call call) { return Value(static_cast<double>(millis_of(call[0])) / 1000); }

template <size_t Index>
Outcome version_number(Call call) {
  return Value(static_cast<int64_t>(call[0].semver().numbers[Index]));
}

}  // namespace

std::vector<Overload> kubernetes_functions() {
  using enum Type;
  return {
      {"quantity", {kString}, quantity},
      {"isQuantity", {kString}, succeeds<quantity>},
      {".compareTo", {kQuantity, kQuantity}, compare_to},
      {".isGreaterThan", {kQuantity, kQuantity}, is_greater},
      {".isLessThan", {kQuantity, kQuantity}, is_less},
      {"sign", {kQuantity}, sign},
      {".sign", {kQuantity}, sign},
      {".add", {kQuantity, kQuantity}, add_quantities<1>},
      {".add", {kQuantity, kInt}, add_quantities<1>},
      {".sub", {kQuantity, kQuantity}, add_quantities<-1>},
      {".sub", {kQuantity, kInt}, add_quantities<-1>},
      {".asInteger", {kQuantity}, as_integer},
      {".isInteger", {kQuantity}, succeeds<as_integer>},
      {".asApproximateFloat", {kQuantity}, as_double},
      {"semver", {kString}, semver},
      {"semver", {kString, kBool}, semver},
      {"isSemver", {kString}, succeeds<semver>},
      {"isSemver", {kString, kBool}, succeeds<semver>},
      {".compareTo", {kSemver, kSemver}, compare_to},
      {".isGreaterThan", {kSemver, kSemver}, is_greater},
      {".isLessThan", {kSemver, kSemver}, is_less},
      {".major", {kSemver}, version_number<0>},
      {".minor", {kSemver}, version_number<1>},
      {".patch", {kSemver}, version_number<2>},
  };
}

}  // namespace platoon::cel
