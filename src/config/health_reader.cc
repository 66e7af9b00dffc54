#include "config/health_reader.h"

#include <algorithm>
#include <array>

#include "plugins/health/known_signals.h"

namespace platoon {
namespace {

HealthSignal read_signal(const Field& item) {
  using Source = HealthSignal::Source;
  HealthSignal signal{.values = item["values"].texts(), .is_planned = item["planned"].flag(false)};
  int sources = 0;
  for (const auto& [key, source] : {std::pair("condition", Source::kCondition),
                                    {"label", Source::kLabel},
                                    {"taint", Source::kTaint}}) {
    if (!item[key]) continue;
    signal.source = source;
    signal.name = item[key].required_text();
    ++sources;
  }
  if (item["device"]) {
    item["device"].one_of({"Unhealthy"});
    signal.source = Source::kDevice;
    ++sources;
  }
  if (sources != 1) item.refuse("needs exactly one of condition, label, taint and device");

  if (signal.source == Source::kCondition) {
    if (signal.values.empty()) signal.values = {"True"};
    for (const std::string& status : signal.values) {
      if (status != "True" && status != "False" && status != "Unknown")
        item["values"].refuse(quote_text(status) + " is not True, False or Unknown");
    }
  }
  item["action"].required_text();
  signal.action = static_cast<HealthAction>(
      item["action"].one_of({"ignore", "avoid", "exclude", "replace", "evacuate"}));
  if (signal.is_planned && signal.action == HealthAction::kEvacuate)
    item["planned"].refuse("cannot go with evacuate, which is always limited");
  return signal;
}

}  // namespace

HealthPolicy read_health_policy(const Field& args) {
  HealthPolicy policy;
  for (const char* key : {"extraSignals", "signals"}) {
    for (const Field& item : args[key].items()) policy.signals.push_back(read_signal(item));
  }
  if (!args["signals"]) std::ranges::move(known_signals(), std::back_inserter(policy.signals));
  policy.most_excluded_percent =
      static_cast<int>(args["maxExcludedPercent"].integer(policy.most_excluded_percent, 0, 100));
  policy.evacuate_after = args["evacuateAfterSeconds"].seconds(policy.evacuate_after);
  return policy;
}

}  // namespace platoon
