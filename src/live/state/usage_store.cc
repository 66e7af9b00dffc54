#include "live/state/usage_store.h"

#include <spdlog/spdlog.h>

#include "live/state/usage_format.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr int kMonthsKept = 14;
// A pod's events may come a little late.
constexpr Duration kDayStaysOpen = std::chrono::days(1) + std::chrono::minutes(10);

int month_of(Day day) {
  const std::chrono::year_month_day date(day);
  return 12 * static_cast<int>(date.year()) + static_cast<int>(unsigned{date.month()}) - 1;
}

std::string topic_of(int month) {
  return fmt::format("{}-{:02}", kUsageTopic, month % kMonthsKept);
}

Result<UsageReport> usage_in(const StateMap::Stored& stored) {
  return stored.version.empty() ? UsageReport() : read_usage(stored.text);
}

StateStore::Owner with_ready(StateStore::Owner owner, std::function<void()> before) {
  owner.ready = [first = std::move(before), then = std::move(owner.ready)] {
    first();
    then();
  };
  return owner;
}

}  // namespace

UsageStore::UsageStore(const StateStore::Owner& owner, std::function<void(UsageReport)> resume)
    : owner_(owner),
      resume_(std::move(resume)),
      store_(with_ready(owner, [this] { begin_anyway(); }), kUsageTopic, std::chrono::seconds(1),
             [this](const std::string* text) { return take(text); }) {}

// Once it has read, its own sums are the newest, and the text is only checked.
Result<void> UsageStore::take(const std::string* text) {
  Result<UsageReport> stored = text == nullptr ? UsageReport() : read_usage(*text);
  if (!stored) return fail(stored.error());
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_read_, true)) return {};
  // Another process has counted some of the same time, and too little is better than too much.
  if (counts_from_ && stored->until > *counts_from_) open_.days.clear();
  add_usage(open_.days, std::exchange(stored->days, {}));
  resume_(*std::move(stored));
  return {};
}

// What the state that cannot be read has counted is unknown, but it ends before now.
void UsageStore::begin_anyway() {
  const std::lock_guard lock(mutex_);
  if (has_read_) return;
  counts_from_ = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  resume_({.until = *counts_from_});
}

void UsageStore::add(UsageReport report) {
  {
    const std::lock_guard lock(mutex_);
    add_usage(open_.days, report.days);
    open_.until = report.until;
    open_.past = std::move(report.past);
  }
  store_.save([this] { return open_text(); });
}

std::string UsageStore::open_text() {
  std::unique_lock lock(mutex_);
  std::map<int, DailyUsage> over;
  for (const auto& [day, accounts] : open_.days) {
    if (day + kDayStaysOpen <= open_.until) over[month_of(day)][day] = accounts;
  }
  for (const auto& [month, days] : over) {
    lock.unlock();
    const StateMap map(owner_.client, owner_.scheduler, topic_of(month));
    const Result<void> closed = close_month(map, days);
    const std::string problem = closed ? "" : closed.error().message;
    owner_.report(map.topic(), !closed);
    if (std::exchange(problems_[map.topic()], problem) != problem && !closed)
      spdlog::warn("{}: {}", map.title(), problem);
    lock.lock();
    for (const auto& [day, accounts] : closed ? days : DailyUsage()) open_.days.erase(day);
  }
  const UsageReport open = open_;
  lock.unlock();
  return write_usage(open);
}

Result<void> UsageStore::close_month(const StateMap& map, const DailyUsage& days) const {
  const Result<StateMap::Stored> stored = map.read();
  if (!stored) return fail(stored.error());
  Result<UsageReport> month = usage_in(*stored);
  if (!month) return fail(left_as_it_is(month.error()));
  const int own = month_of(days.begin()->first);
  if (!month->days.empty() && month_of(month->days.begin()->first) > own) return {};
  std::erase_if(month->days, [&](const auto& day) { return month_of(day.first) < own; });
  month->days.insert(days.begin(), days.end());
  month->until = month->days.rbegin()->first + std::chrono::days(1);
  return map.write({write_usage(*month), stored->version}, owner_.may_write).map([](auto&&) {});
}

// The open days are read first, since a day may move to its month meanwhile.
Result<UsageReport> load_usage(kube::Client& client, const SchedulerName& scheduler, Day first,
                               Day last) {
  const auto load = [&](const std::string& topic) {
    const StateMap map(client, scheduler, topic);
    return map.read().and_then(usage_in).map_error(
        [&](const Error& error) { return Error{map.title() + ": " + printable(error.message)}; });
  };
  Result<UsageReport> usage = load(kUsageTopic);
  const int months = std::min(month_of(last) - month_of(first) + 1, kMonthsKept);
  for (int i = 0; usage && i < months; ++i) {
    Result<UsageReport> month = load(topic_of(month_of(last) - i));
    if (!month) return month;
    usage->until = std::max(usage->until, month->until);
    for (auto& [day, accounts] : month->days) usage->days[day] = std::move(accounts);
  }
  if (usage)
    std::erase_if(usage->days,
                  [&](const auto& day) { return day.first < first || day.first > last; });
  return usage;
}

}  // namespace platoon
