#include "replay/traces/row_reader.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "model/duration.h"
#include "model/quantity.h"
#include "model/text.h"
#include "replay/traces/spellings.h"

namespace platoon {
namespace {

// 300 years: room for Unix times, and far from an overflow of sums.
constexpr double kMostCellSeconds = 1e10;

std::optional<double> seconds_with_units(const std::string& text) {
  static const RE2 kClock(R"((\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d+)?))");
  double hours = 0;
  double minutes = 0;
  double seconds = 0;
  if (RE2::FullMatch(text, kClock, &hours, &minutes, &seconds))
    return 3600 * hours + 60 * minutes + seconds;
  const std::optional<Duration> duration = parse_duration(text);
  if (!duration) return std::nullopt;
  return std::chrono::duration<double>(*duration).count();
}

}  // namespace

Result<void> RowReader::status() const {
  if (error_) return fail(*error_);
  if (table_.rows() == 0) return fail(table_.file() + ": has no rows below its header");
  return {};
}

void RowReader::refuse(CsvColumn column, std::string_view why) {
  if (error_) return;
  error_ = {
      fmt::format("{}: row {}: {} {}", table_.file(), line(), column.name,
                  has(column) ? fmt::format("{} {}", quote_text(text(column)), why) : "is empty")};
}

template <class Parse>
RowReader::Proof RowReader::proof_for(CsvColumn column, Parse parse) {
  const auto [entry, is_new] = proofs_.try_emplace(column.index);
  for (size_t row = 0; is_new && row < table_.rows(); ++row) {
    const bool first = parse(table_.cell(row, column), true).has_value();
    const bool second = parse(table_.cell(row, column), false).has_value();
    if (first != second) (first ? entry->second.first : entry->second.second) = true;
  }
  return entry->second;
}

std::optional<double> RowReader::number(CsvColumn column) {
  const auto parse = [](std::string_view cell, bool point) {
    return parse_spelled_number(cell, point ? '.' : ',');
  };
  const std::string_view cell = text(column);
  const std::optional<double> with_point = parse(cell, true);
  const std::optional<double> with_comma = parse(cell, false);
  if (!with_point || !with_comma || with_point == with_comma)
    return with_point ? with_point : with_comma;
  const Proof proof = proof_for(column, parse);
  if (proof.first != proof.second) return proof.first ? with_point : with_comma;
  // Where commas separate the cells, a point is what programs write for decimals.
  if (!proof.second && table_.separator() == ',' && cell.find(',') == std::string_view::npos)
    return with_point;
  refuse(column, fmt::format("may be {} or {}: save numbers without thousands separators, and "
                             "not with three decimals",
                             *with_point, *with_comma));
  return 0;
}

int64_t RowReader::whole(CsvColumn column, int64_t least, int64_t most) {
  const std::optional<double> value = number(column);
  if (value && *value == std::floor(*value) && *value >= static_cast<double>(least) &&
      *value <= static_cast<double>(most))
    return static_cast<int64_t>(*value);
  refuse(column, fmt::format("is not a whole number from {} to {}", least, most));
  return 0;
}

int64_t RowReader::amount(CsvColumn column, std::string_view resource) {
  const std::optional<double> value = number(column);
  const auto quantity = parse_quantity(value ? fmt::format("{:f}", *value) : text(column));
  if (quantity && *quantity >= 0) return to_amount(resource, *quantity);
  refuse(column, "is not a quantity such as 4, 500m or 16Gi");
  return 0;
}

Duration RowReader::duration(CsvColumn column) {
  std::optional<double> seconds = number(column);
  if (!seconds) seconds = seconds_with_units(std::string(text(column)));
  if (!seconds) {
    refuse(column, "is not a time in seconds, or one such as 90m or 1:30:00");
  } else if (*seconds < 0 || *seconds > kMostCellSeconds) {
    refuse(column, *seconds < 0 ? "is negative" : "is over 300 years: times are in seconds");
  } else {
    return Duration(std::llround(*seconds * 1e6));
  }
  return {};
}

bool RowReader::is_date(CsvColumn column) const {
  return parse_spelled_date(text(column), true) || parse_spelled_date(text(column), false);
}

Time RowReader::date(CsvColumn column) {
  const std::optional<Time> day_first = parse_spelled_date(text(column), true);
  const std::optional<Time> month_first = parse_spelled_date(text(column), false);
  if (!day_first && !month_first) refuse(column, "is not a date such as 2025-03-01 12:00:00");
  if (!day_first || !month_first || day_first == month_first)
    return day_first.value_or(month_first.value_or(Time()));
  const Proof proof = proof_for(column, parse_spelled_date);
  if (proof.first == proof.second)
    refuse(column, "may have the day or the month first: save dates as 2025-03-01 12:00:00");
  return proof.first ? *day_first : *month_first;
}

}  // namespace platoon
