#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "explain/usage.h"
#include "explain/wording.h"
#include "model/text.h"

namespace platoon {
namespace {

double in_hours(double seconds) { return seconds / 3600; }

// A spreadsheet would take these for a formula, a number, a date or a truth value. It shows a cell
// that starts with an apostrophe as text.
std::string csv_name(const std::string& name) {
  static const RE2 not_text(
      R"((?is)\s*(?:[=+\-@'].*|[\d.,:/ -]+(?:e[+-]?\d+|[ap]m?|%)?|true|false|)"
      R"([\d./ -]*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))"
      R"((?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?[\d./ -]*))");
  const std::string text = printable(name);
  return '"' + std::string(RE2::FullMatch(text, not_text) ? "'" : "") +
         absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

}  // namespace

std::string to_table(const UsageTable& table) {
  if (!table.since || !table.until || table.rows.empty()) return "No GPU use has been counted.\n";
  std::vector<std::vector<std::string>> lines(1);
  for (const std::string& column : table.columns) lines[0].push_back(absl::AsciiStrToUpper(column));
  lines[0].insert(lines[0].end(), {"GPU-HOURS", "LOST"});
  GpuSeconds total;
  for (const auto& [names, seconds] : table.rows) {
    std::vector<std::string>& line = lines.emplace_back();
    for (const std::string& name : names) line.push_back(name.empty() ? "-" : name);
    for (const double figure : {seconds.used, seconds.lost})
      line.push_back(fmt::format("{:.2f}", in_hours(figure)));
    total += seconds;
  }
  return aligned(lines) + fmt::format("\n{:.2f} GPU-hours from {} to {}\n", in_hours(total.used),
                                      time_text(*table.since), time_text(*table.until));
}

std::string to_json(const UsageTable& table) {
  using Json = nlohmann::ordered_json;
  Json rows = Json::array();
  for (const auto& [names, seconds] : table.rows) {
    Json& row = rows.emplace_back();
    for (size_t i = 0; i < names.size(); ++i) row[table.columns[i]] = names[i];
    row["gpuHours"] = in_hours(seconds.used);
    row["lostGpuHours"] = in_hours(seconds.lost);
  }
  const auto time = [](std::optional<Time> one) { return one ? Json(time_text(*one)) : Json(); };
  return Json{{"since", time(table.since)}, {"until", time(table.until)}, {"usage", rows}}.dump(
             2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) +
         '\n';
}

std::string to_csv(const UsageTable& table) {
  std::string text = absl::StrJoin(table.columns, ",") + ",gpuHours,lostGpuHours\n";
  for (const auto& [names, seconds] : table.rows) {
    for (size_t i = 0; i < names.size(); ++i) {
      const bool is_date = table.columns[i] == "day" || table.columns[i] == "month";
      text += is_date ? names[i] : csv_name(names[i]);
      text += ',';
    }
    text += fmt::format("{:.6f},{:.6f}\n", in_hours(seconds.used), in_hours(seconds.lost));
  }
  return text;
}

}  // namespace platoon
