// How far forecasts are off on ITP's cluster04, where new jobs keep coming. It needs the trace in
// $PLATOON_TEST_DATA/itp.

#include <benchmark/benchmark.h>

#include <algorithm>

#include "answers/forecast_check.h"
#include "cluster/objects.h"
#include "replay/inputs.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

double hours_in(Duration span) { return std::chrono::duration<double>(span).count() / 3600; }

void count_quantiles(benchmark::State& state, const std::string& name, std::vector<double> all) {
  std::ranges::sort(all);
  if (all.empty()) return;
  state.counters[name + "_p50_h"] = all[all.size() / 2];
  state.counters[name + "_p90_h"] = all[all.size() * 9 / 10];
}

// The arguments are the nodes, and by what factor jobs overstate their run times.
void forecast_error(benchmark::State& state) {
  const std::optional<std::string> trace = sample_path("itp/cluster04.csv");
  if (!trace) return state.SkipWithError(std::string(kNoSamples).c_str());
  const auto options = [] { return unchecked(options_from()); };
  const SchedulerOptions config = options();
  const Scenario scenario = load_scenario({.trace = *trace,
                                           .nodes = std::to_string(state.range(0)) + "x8",
                                           .runtime_factor = static_cast<double>(state.range(1))},
                                          {&config, 1})
                                .value()
                                .scenario;
  std::vector<Time> times;
  for (Time time = scenario.begin; time < scenario.end; time += std::chrono::hours(6))
    times.push_back(time);
  std::vector<CheckedStart> checks;
  while (state.KeepRunning()) checks = check_forecasts(scenario, options, times);

  std::vector<double> errors;
  std::vector<double> waits;
  int in_time = 0;
  for (const CheckedStart& check : checks) {
    if (!check.told || !check.real) continue;
    errors.push_back(hours_in(std::chrono::abs(*check.real - *check.told)));
    waits.push_back(hours_in(*check.real - check.asked));
    in_time += *check.real <= *check.told + std::chrono::minutes(5) ? 1 : 0;
  }
  state.counters["asked"] = static_cast<double>(checks.size());
  state.counters["told"] = static_cast<double>(errors.size());
  state.counters["in_time"] = in_time;
  count_quantiles(state, "error", std::move(errors));
  count_quantiles(state, "wait", std::move(waits));
}
BENCHMARK(forecast_error)->ArgsProduct({{72, 80}, {1, 2}})->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace platoon::test
