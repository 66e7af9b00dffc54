// int(), string() and the like.

#include <utf8.h>

#include <charconv>

#include "cel/functions.h"
#include "model/text.h"

namespace platoon::cel {
namespace {

Outcome same(Call call) { return call[0]; }

template <class To, class From>
Outcome between_integers(Call call) {
  if (!std::in_range<To>(call[0].as<From>())) return fail("the number is out of range");
  return Value(static_cast<To>(call[0].as<From>()));
}

template <class Integer>
Outcome truncate(Call call) {
  const auto number = call[0].as<double>();
  const bool fits = std::is_signed_v<Integer> ? number > -0x1p63 && number < 0x1p63
                                              : number >= 0 && number < 0x1p64;
  if (!fits) return fail("the number is out of range");
  return Value(static_cast<Integer>(number));
}

Outcome widen(Call call) { return Value(to_double(call[0])); }

template <class Number>
Outcome parse_number(Call call) {
  std::string_view text = call.text(0);
  if (std::is_signed_v<Number> && text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  Number number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && stop == text.end()) return Value(number);
  return fail(quote_text(call.text(0)) + " is no " + name_of(Value(number).type()));
}

Outcome parse_bool(Call call) {
  for (const char* word : {"1", "t", "T", "true", "True", "TRUE"}) {
    if (call.text(0) == word) return Value(true);
  }
  for (const char* word : {"0", "f", "F", "false", "False", "FALSE"}) {
    if (call.text(0) == word) return Value(false);
  }
  return fail(quote_text(call.text(0)) + " is no bool");
}

template <class Integer>
Outcome print_integer(Call call) {
  return Value::of_string(std::to_string(call[0].as<Integer>()));
}

Outcome print_double(Call call) {
  char buffer[32];
  char* end =
      std::to_chars(buffer, std::end(buffer), call[0].as<double>(), std::chars_format::general).ptr;
  const std::string text(buffer, end);
  // Go's spellings.
  if (text.ends_with("nan")) return Value::of_string("NaN");
  if (text.ends_with("inf")) return Value::of_string(text[0] == '-' ? "-Inf" : "+Inf");
  return Value::of_string(text);
}

Outcome print_bool(Call call) { return Value::of_string(call[0].as<bool>() ? "true" : "false"); }

Outcome decode(Call call) {
  if (!utf8::is_valid(call.text(0))) return fail("the bytes are not UTF-8");
  return Value::of_string(call.text(0));
}

}  // namespace

std::vector<Overload> conversion_functions() {
  using enum Type;
  return {
      {"dyn", {kAny}, same},
      {"type", {kAny}, [](Call c) -> Outcome { return Value(c[0].type()); }},
      {"bool", {kBool}, same},
      {"bool", {kString}, parse_bool},
      {"int", {kInt}, same},
      {"int", {kUint}, between_integers<int64_t, uint64_t>},
      {"int", {kDouble}, truncate<int64_t>},
      {"int", {kString}, parse_number<int64_t>},
      {"uint", {kUint}, same},
      {"uint", {kInt}, between_integers<uint64_t, int64_t>},
      {"uint", {kDouble}, truncate<uint64_t>},
      {"uint", {kString}, parse_number<uint64_t>},
      {"double", {kDouble}, same},
      {"double", {kInt}, widen},
      {"double", {kUint}, widen},
      {"double", {kString}, parse_number<double>},
      {"string", {kString}, same},
      {"string", {kBool}, print_bool},
      {"string", {kInt}, print_integer<int64_t>},
      {"string", {kUint}, print_integer<uint64_t>},
      {"string", {kDouble}, print_double},
      {"string", {kBytes}, decode},
      {"bytes", {kBytes}, same},
      {"bytes", {kString}, [](Call c) -> Outcome { return Value::of_bytes(c.text(0)); }},
  };
}

}  // namespace platoon::cel
