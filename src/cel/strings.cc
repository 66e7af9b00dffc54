// Functions of strings and bytes, with CEL's strings extension.

#include <absl/strings/ascii.h>
#include <utf8.h>

#include <algorithm>

#include "cel/functions.h"
#include "model/text.h"

namespace platoon::cel {
namespace {

// CEL counts strings in code points. A device's attribute may hold bytes that are not UTF-8, and
// those become U+FFFD.
std::u32string code_points(std::string_view text) {
  return utf8::utf8to32(utf8::replace_invalid(text));
}

Value string_of(std::u32string_view points) { return Value::of_string(utf8::utf32to8(points)); }

// Charges the budget for the worst case of a substring search: the product of the two lengths.
bool pay_for_search(Call call) {
  return call.budget.spend_on_weight(call.text(0).size() * (call.text(1).size() / 64));
}

// Reads an argument as an index into `points`, up to and including its size.
Result<size_t> position(Call call, size_t argument, const std::u32string& points, size_t absent) {
  if (!call.has(argument)) return absent;
  const int64_t index = call.integer(argument);
  if (index >= 0 && static_cast<size_t>(index) <= points.size()) return index;
  return fail("the index " + std::to_string(index) + " is out of range");
}

// Reads an argument as a limit on a count. If it is absent or negative there is no limit.
size_t bound(Call call, size_t argument) {
  return call.has(argument) && call.integer(argument) >= 0 ? call.integer(argument) : SIZE_MAX;
}

Outcome string_size(Call call) { return count_value(code_points(call.text(0)).size()); }

Outcome bytes_size(Call call) { return count_value(call.text(0).size()); }

Outcome add_strings(Call call) { return Value::of_string(call.text(0) + call.text(1)); }

Outcome add_bytes(Call call) { return Value::of_bytes(call.text(0) + call.text(1)); }

Outcome starts_with(Call call) { return Value(call.text(0).starts_with(call.text(1))); }

Outcome ends_with(Call call) { return Value(call.text(0).ends_with(call.text(1))); }

Outcome contains(Call call) {
  return Value(pay_for_search(call) && call.text(0).find(call.text(1)) != std::string::npos);
}

Outcome char_at(Call call) {
  const std::u32string points = code_points(call.text(0));
  return position(call, 1, points, 0).map([&](size_t at) {
    return string_of(points.substr(at, 1));
  });
}

template <bool FromEnd>
Outcome index_of(Call call) {
  if (!pay_for_search(call)) return Value();
  const std::u32string points = code_points(call.text(0));
  const std::u32string wanted = code_points(call.text(1));
  return position(call, 2, points, FromEnd ? points.size() : 0).map([&](size_t from) {
    const size_t at = FromEnd ? points.rfind(wanted, from) : points.find(wanted, from);
    return at == std::u32string::npos ? Value(int64_t{-1}) : count_value(at);
  });
}

Outcome substring(Call call) {
  const std::u32string points = code_points(call.text(0));
  const Result<size_t> start = position(call, 1, points, 0);
  const Result<size_t> end = position(call, 2, points, points.size());
  if (!start || !end) return fail(start ? end.error() : start.error());
  if (*start > *end) return fail("the substring ends before it starts");
  return string_of(points.substr(*start, *end - *start));
}

Outcome lower_ascii(Call call) { return Value::of_string(absl::AsciiStrToLower(call.text(0))); }

Outcome upper_ascii(Call call) { return Value::of_string(absl::AsciiStrToUpper(call.text(0))); }

Outcome trim(Call call) {
  constexpr std::u32string_view kSpaces =
      U" \t\n\v\f\r\x85\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
      U"\u200a\u2028\u2029\u202f\u205f\u3000";
  std::u32string points = code_points(call.text(0));
  points.erase(points.find_last_not_of(kSpaces) + 1);
  points.erase(0, points.find_first_not_of(kSpaces));
  return string_of(points);
}

Outcome reverse(Call call) {
  std::u32string points = code_points(call.text(0));
  std::reverse(points.begin(), points.end());
  return string_of(points);
}

// The pieces between the first `most_cuts` separators. An empty separator is found before and
// after every character.
std::vector<std::string_view> cut(Call call, size_t most_cuts) {
  const std::string_view text = call.text(0);
  const std::string& separator = call.text(1);
  std::vector<std::string_view> pieces;
  size_t start = 0;
  size_t at = pay_for_search(call) ? text.find(separator) : std::string_view::npos;
  while (at != std::string_view::npos && pieces.size() < most_cuts && call.budget.spend(1)) {
    pieces.push_back(text.substr(start, at - start));
    start = at + separator.size();
    if (!separator.empty()) {
      at = text.find(separator, start);
    } else if (start < text.size()) {
      at = start + first_character(text.substr(start)).size();
    } else {
      break;
    }
  }
  pieces.push_back(text.substr(start));
  return pieces;
}

Outcome glue(const std::vector<std::string_view>& pieces, std::string_view separator,
             Budget& budget) {
  std::string text;
  for (const std::string_view& piece : pieces) {
    if (&piece != pieces.data()) text += separator;
    text += piece;
    if (text.size() > kMaxWeight) {
      budget.spend_on_weight(text.size());
      return fail(kTooLarge);
    }
  }
  return Value::of_string(std::move(text));
}

Outcome replace(Call call) { return glue(cut(call, bound(call, 3)), call.text(2), call.budget); }

Outcome split(Call call) {
  const size_t most = bound(call, 2);
  if (most == 0) return Value::of_list({});
  const bool is_by_character = call.text(1).empty();
  List items;
  for (const std::string_view piece : cut(call, is_by_character ? most : most - 1)) {
    if (!is_by_character || !piece.empty()) items.push_back(Value::of_string(std::string(piece)));
  }
  return Value::of_list(std::move(items));
}

Outcome join(Call call) {
  std::vector<std::string_view> pieces;
  for (const Value& item : call[0].list()) {
    if (!item.is(Type::kString)) return fail("cannot join an item of type " + name_of(item.type()));
    pieces.emplace_back(item.text());
  }
  return glue(pieces, call.has(1) ? call.text(1) : "", call.budget);
}

Outcome quote(Call call) {
  constexpr std::string_view kSpecial = "\a\b\f\n\r\t\v\\\"";
  constexpr std::string_view kLetters = "abfnrtv\\\"";
  std::string text = "\"";
  for (const char c : call.text(0)) {
    const size_t special = kSpecial.find(c);
    if (special != std::string_view::npos) text += '\\';
    text += special == std::string_view::npos ? c : kLetters[special];
  }
  return Value::of_string(text + '"');
}

}  // namespace

std::vector<Overload> string_functions() {
  using enum Type;
  return {
      {"size", {kString}, string_size},
      {".size", {kString}, string_size},
      {"size", {kBytes}, bytes_size},
      {".size", {kBytes}, bytes_size},
      {"+", {kString, kString}, add_strings},
      {"+", {kBytes, kBytes}, add_bytes},
      {".startsWith", {kString, kString}, starts_with},
      {".endsWith", {kString, kString}, ends_with},
      {".contains", {kString, kString}, contains},
      {".charAt", {kString, kInt}, char_at},
      {".indexOf", {kString, kString}, index_of<false>},
      {".indexOf", {kString, kString, kInt}, index_of<false>},
      {".lastIndexOf", {kString, kString}, index_of<true>},
      {".lastIndexOf", {kString, kString, kInt}, index_of<true>},
      {".substring", {kString, kInt}, substring},
      {".substring", {kString, kInt, kInt}, substring},
      {".lowerAscii", {kString}, lower_ascii},
      {".upperAscii", {kString}, upper_ascii},
      {".trim", {kString}, trim},
      {".reverse", {kString}, reverse},
      {".replace", {kString, kString, kString}, replace},
      {".replace", {kString, kString, kString, kInt}, replace},
      {".split", {kString, kString}, split},
      {".split", {kString, kString, kInt}, split},
      {".join", {kList}, join},
      {".join", {kList, kString}, join},
      {"strings.quote", {kString}, quote},
  };
}

}  // namespace platoon::cel
