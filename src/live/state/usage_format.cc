#include "live/state/usage_format.h"

#include <algorithm>
#include <cmath>

#include "codec/timestamp.h"
#include "live/state/state_format.h"
#include "model/text.h"

namespace platoon {
namespace {

using nlohmann::json;

constexpr int kUsageVersion = 1;
constexpr size_t kMostPastBytes = size_t{256} << 10;

// For each account, its time on each day.
using ByAccount = std::map<UsageAccount, std::vector<GpuSeconds>>;

json seconds_of(const std::vector<GpuSeconds>& days, double GpuSeconds::*kind) {
  std::vector<int64_t> all;
  all.reserve(days.size());
  for (const GpuSeconds& day : days) all.push_back(std::llround(std::min(day.*kind, 1e18)));
  while (!all.empty() && all.back() == 0) all.pop_back();
  return all;
}

// Merges the smallest quarter of the accounts that differ at the finest level. Sums stay exact.
void merge_smallest(ByAccount& accounts) {
  std::vector<std::pair<double, ByAccount::iterator>> by_size;
  std::string UsageAccount::*name = nullptr;
  for (const auto level :
       {&UsageAccount::user, &UsageAccount::ns, &UsageAccount::model, &UsageAccount::queue}) {
    if (!by_size.empty()) break;
    name = level;
    for (auto one = accounts.begin(); one != accounts.end(); ++one) {
      double used = 0;
      for (const GpuSeconds& day : one->second) used += day.used;
      if (one->first.*name != kOthers) by_size.emplace_back(used, one);
    }
  }
  std::ranges::stable_sort(by_size, {}, [](const auto& one) { return one.first; });
  by_size.resize(std::min(by_size.size(), accounts.size() / 4 + 1));
  for (const auto& [used, one] : by_size) {
    auto small = accounts.extract(one);
    small.key().*name = kOthers;
    std::vector<GpuSeconds>& sum = accounts[small.key()];
    sum.resize(small.mapped().size());
    for (size_t day = 0; day < sum.size(); ++day) sum[day] += small.mapped()[day];
  }
}

bool starts_with_texts(const json& row, size_t texts, size_t size) {
  return row.is_array() && row.size() == size &&
         std::all_of(row.begin(), row.begin() + static_cast<std::ptrdiff_t>(texts),
                     [](const json& one) { return one.is_string(); });
}

bool read_account(const json& row, const std::vector<Day>& days, DailyUsage& usage) {
  if (!starts_with_texts(row, 4, 6)) return false;
  const UsageAccount account{row[0], row[1], row[2], row[3]};
  for (const auto& [list, kind] :
       {std::pair(&row[4], &GpuSeconds::used), {&row[5], &GpuSeconds::lost}}) {
    if (!list->is_array() || list->size() > days.size()) return false;
    for (size_t day = 0; day < list->size(); ++day) {
      const json& seconds = (*list)[day];
      if (!seconds.is_number_unsigned()) return false;
      if (seconds != 0) usage[days[day]][account].*kind += seconds.get<double>();
    }
  }
  return true;
}

}  // namespace

std::string day_text(Day day) { return time_text(day).substr(0, 10); }

std::string write_usage(const UsageReport& usage) {
  json all = {{"version", kUsageVersion}, {"days", json::array()}, {"past", json::array()}};
  const Time until = std::max(usage.until, Time());
  all["untilMillis"] =
      std::chrono::ceil<std::chrono::milliseconds>(until).time_since_epoch().count();
  size_t bytes = 0;
  for (const PastUse& one : usage.past) {
    json row = {one.queue, one.ns, one.user, one.amount};
    bytes += state_text(row).size() + 1;
    if (bytes <= kMostPastBytes) all["past"].push_back(std::move(row));
  }
  ByAccount accounts;
  for (const auto& [day, of_day] : usage.days) {
    for (const auto& [account, seconds] : of_day)
      accounts.try_emplace(account, usage.days.size()).first->second[all["days"].size()] = seconds;
    all["days"].push_back(day_text(day));
  }
  for (;; merge_smallest(accounts)) {
    json& rows = all["accounts"] = json::array();
    for (const auto& [account, days] : accounts) {
      rows.push_back({account.queue, account.ns, account.user, account.model,
                      seconds_of(days, &GpuSeconds::used), seconds_of(days, &GpuSeconds::lost)});
    }
    std::string text = state_text(all);
    if (text.size() <= kMostUsageBytes || accounts.size() <= 1) return text;
  }
}

Result<UsageReport> read_usage(std::string_view text) {
  Result<json> all = read_state(text, kUsageVersion);
  if (!all) return fail(all.error());
  for (const char* list : {"days", "accounts", "past"}) {
    if (!(*all)[list].is_array()) return fail(fmt::format("it has no list of {}", list));
  }
  const json& until = (*all)["untilMillis"];
  if (!until.is_number_unsigned() || !stored_time(until.get<uint64_t>() / 1000))
    return fail("its untilMillis is damaged");
  UsageReport usage{Time(std::chrono::milliseconds(until.get<int64_t>()))};
  std::vector<Day> days;
  for (const json& day : (*all)["days"]) {
    const std::optional<Time> start =
        day.is_string() ? parse_timestamp(day.get<std::string>() + "T00:00:00Z") : std::nullopt;
    if (!start || !usage.days.try_emplace(std::chrono::floor<std::chrono::days>(*start)).second)
      return fail(fmt::format("the day number {} is damaged", days.size() + 1));
    days.push_back(std::chrono::floor<std::chrono::days>(*start));
  }
  int number = 0;
  for (const json& row : (*all)["accounts"]) {
    ++number;
    if (!read_account(row, days, usage.days))
      return fail(fmt::format("the account number {} is damaged", number));
  }
  for (const json& row : (*all)["past"]) {
    if (!starts_with_texts(row, 3, 4) || !row[3].is_number() || row[3] < 0 || row[3] > 1e15)
      return fail(fmt::format("the past use number {} is damaged", usage.past.size() + 1));
    usage.past.push_back({row[0], row[1], row[2], row[3]});
  }
  return usage;
}

}  // namespace platoon
