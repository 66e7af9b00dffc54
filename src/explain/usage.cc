#include "explain/usage.h"

#include <algorithm>

#include "model/text.h"
#include "scheduler/scheduler.h"

namespace platoon {

UsageReport usage_of(Recording recording, SchedulerOptions options, Time since, Time until) {
  options.keeps_usage = true;
  options.tells_waits = false;
  options.policy.evicts = false;
  options.health.reset();
  options.provisioning.reset();
  const std::string own = options.profiles.front().scheduler_name;
  Scheduler scheduler(std::move(options));
  // The engine gets no pod to place, so it only follows what happened.
  const auto apply = [&](Event event) {
    if (auto* pod = std::get_if<Pod>(&event)) {
      if (pod->node_name.empty()) return;
      pod->scheduler_name = own;
    }
    scheduler.apply(std::move(event));
  };
  apply(ObjectChange::of("", UsageReport{since}));
  for (ObjectChange& change : recording.start.objects) apply(std::move(change));
  for (Node& node : recording.start.nodes) apply(std::move(node));
  for (Pod& pod : recording.start.pods) apply(std::move(pod));
  const Time end = std::min(recording.end, until);
  Time now = std::min(recording.start.now, end);
  scheduler.cycle(now);
  for (TimedEvent& next : recording.events) {
    if (next.time >= until) break;
    if (next.time > now) scheduler.cycle(now);
    now = next.time;
    apply(std::move(next.event));
  }
  scheduler.cycle(now);
  scheduler.cycle(end);
  return scheduler.take_usage();
}

UsageTable sum_up(const DailyUsage& days, std::vector<std::string> columns, const std::string& ns) {
  UsageTable table{std::move(columns)};
  for (const auto& [day, accounts] : days) {
    const std::string date = time_text(day).substr(0, 10);
    for (const auto& [account, seconds] : accounts) {
      if (!ns.empty() && account.ns != ns) continue;
      const std::array all = {account.queue, account.ns, account.user,
                              account.model, date,       date.substr(0, 7)};
      std::vector<std::string> names;
      names.reserve(table.columns.size());
      for (const std::string& column : table.columns)
        names.push_back(all.at(std::ranges::find(kUsageColumns, column) - kUsageColumns.begin()));
      table.rows[std::move(names)] += seconds;
    }
  }
  return table;
}

}  // namespace platoon
