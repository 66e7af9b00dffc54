#include "replay/traces/spellings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "model/integer.h"

namespace platoon {
namespace {

std::optional<double> parse_plain_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

std::string with_plain_spaces(std::string_view text) {
  return absl::StrReplaceAll(std::string(text), {{"\u00A0", " "}, {"\u202F", " "}});
}

int digits_in(const std::string& text) { return static_cast<int>(parse_integer(text).value_or(0)); }

// 0 if it is none.
int month_named(const std::string& word) {
  constexpr std::array<std::string_view, 12> kNames = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  const auto* found = std::ranges::find_if(
      kNames, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
  return found == kNames.end() ? 0 : static_cast<int>(found - kNames.begin()) + 1;
}

// Takes the day from the start of `text`.
std::optional<std::chrono::sys_days> consume_day(re2::StringPiece& text, bool day_first) {
  static const RE2 kDay(R"((?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?)"
                        R"((\d{1,4}|[a-z]+)([-/. ]) *(\d{1,2}|[a-z]+)(?:st|nd|rd|th)?)"
                        R"([-/., ] *(\d{1,4}))");
  std::string day;
  std::string mark;
  std::string month;
  std::string year;
  if (!RE2::Consume(&text, kDay, &day, &mark, &month, &year)) return std::nullopt;
  const bool is_open = mark != "." && month_named(month) == 0;
  if (day.size() == 4 && digits_in(day) > 0) {
    std::swap(day, year);
  } else if (month_named(day) > 0 || (is_open && !day_first)) {
    std::swap(day, month);
  }
  if (day.size() > 2 || (year.size() != 2 && year.size() != 4)) return std::nullopt;
  const auto date = std::chrono::year(digits_in(year) + (year.size() == 2 ? 2000 : 0)) /
                    std::max(month_named(month), digits_in(month)) / digits_in(day);
  return date.ok() ? std::optional(std::chrono::sys_days(date)) : std::nullopt;
}

std::optional<Duration> parse_time_of_day(re2::StringPiece text) {
  static const RE2 kClock(R"((?:t|,? +(?:at )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)"
                          R"( *([ap]m)? *(?:z|utc|gmt)? *(?:([-+])(\d\d):?(\d\d)?)?)");
  if (text.empty()) return Duration::zero();
  std::array<std::string, 8> parts;
  auto& [hours, minutes, seconds, fraction, half, sign, zone_hours, zone_minutes] = parts;
  if (!RE2::FullMatch(text, kClock, &hours, &minutes, &seconds, &fraction, &half, &sign,
                      &zone_hours, &zone_minutes))
    return std::nullopt;
  int hour = digits_in(hours);
  if (hour > (half.empty() ? 23 : 12) || digits_in(minutes) > 59 || digits_in(seconds) > 59)
    return std::nullopt;
  if (!half.empty()) hour = hour % 12 + (half == "pm" ? 12 : 0);
  const int zone = (sign == "-" ? -1 : 1) * (60 * digits_in(zone_hours) + digits_in(zone_minutes));
  fraction.resize(6, '0');
  return std::chrono::minutes(60 * hour + digits_in(minutes) - zone) +
         std::chrono::seconds(digits_in(seconds)) + Duration(digits_in(fraction));
}

}  // namespace

std::optional<double> parse_spelled_number(std::string_view text, char decimal_mark) {
  if (const auto plain = parse_plain_number(text))
    if (decimal_mark == '.' || text.find('.') == std::string_view::npos) return plain;
  std::string spelled =
      absl::StrReplaceAll(with_plain_spaces(text), {{"\u2019", "'"}, {"\u2212", "-"}});
  if (decimal_mark == ',') spelled = absl::StrReplaceAll(spelled, {{",", "."}, {".", ","}});
  static const RE2 kGrouped(R"([-+]?[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d*)?)");
  if (RE2::FullMatch(spelled, kGrouped))
    std::erase_if(spelled, [](char c) { return c == ',' || c == ' ' || c == '\''; });
  return parse_plain_number(spelled);
}

std::optional<Time> parse_spelled_date(std::string_view text, bool day_first) {
  const std::string lower = absl::AsciiStrToLower(with_plain_spaces(text));
  re2::StringPiece rest(lower);
  const auto day = consume_day(rest, day_first);
  const auto time = day ? parse_time_of_day(rest) : std::nullopt;
  return time ? std::optional(*day + *time) : std::nullopt;
}

}  // namespace platoon
