// 10,000 one-GPU pods wait on 5,000 empty nodes. Each contender starts from the same stored state.

#include "bind_watch.h"
#include "harness/usage.h"
#include "scoreboard.h"
#include "stage.h"

namespace platoon::test {
namespace {

class BacklogRace {
 public:
  explicit BacklogRace(Detail detail)
      : objects_(detail == Detail::kPlain ? "plain" : "realistic"), stage_(detail) {
    stage_.add_nodes(0, sized(5'000));
    stage_.add_pods(pods_, [](int i) { return PodManifest{name_of(i)}; });
    const std::string one = stage_.call("GET", "/api/v1/namespaces/default/pods/" + name_of(0));
    record(objects_ + " pod, in bytes:", static_cast<double>(one.size()));
    stage_.plane().save();
  }

  void bare() {
    stage_.restore();
    BindWatch watch(stage_.plane().client());
    stage_.bind(pods_, [](int i) { return PodManifest{name_of(i), 1, node_name(i / 8)}; });
    note("bare binds:/s", bind_rate(watch));
  }

  void platoon() {
    stage_.restore();
    BindWatch watch(stage_.plane().client());
    const auto start = BindWatch::Clock::now();
    const auto process = stage_.start_platoon();
    note_pace("platoon", watch, start);
    require(std::cmp_equal(watch.nodes_in_use(), (pods_ + 7) / 8), "platoon fills each node");
    // Its events follow the binds, and their cost counts.
    stage_.await_events(pods_);
    note_cost("platoon", *process);
  }

  void kube_scheduler() {
    stage_.restore();
    BindWatch watch(stage_.plane().client());
    const auto start = BindWatch::Clock::now();
    const auto process = stage_.start_kube_scheduler(0);
    note_pace("kube-scheduler", watch, start);
    note_cost("kube-scheduler", *process);
  }

  // All pods would take minutes, so it is timed over a tenth, and without its start.
  void kube_scheduler_on_every_node() {
    stage_.restore();
    BindWatch watch(stage_.plane().client());
    const auto process = stage_.start_kube_scheduler(100);
    const auto start = watch.await(pods_ / 100);
    const double before = cpu_seconds(*process);
    const int timed = pods_ / 10;
    const auto end = watch.await(pods_ / 100 + timed);
    note("kube-scheduler on every node CPU:s", (cpu_seconds(*process) - before) / timed);
    note("kube-scheduler on every node binds:/s", timed / seconds_between(start, end));
  }

 private:
  static std::string name_of(int number) { return "trainer-" + std::to_string(number); }

  void note(const std::string& figure, double sample) const {
    record(objects_ + ' ' + figure, sample);
  }

  double bind_rate(BindWatch& watch) const {
    const auto last = watch.await(pods_);
    return (pods_ - 1) / seconds_between(watch.await(1), last);
  }

  void note_pace(const std::string& who, BindWatch& watch, BindWatch::Clock::time_point start) {
    note(who + " binds:/s", bind_rate(watch));
    note(who + " pods:/s", pods_ / seconds_between(start, watch.await(pods_)));
    note(who + " nodes used:", static_cast<double>(watch.nodes_in_use()));
  }

  void note_cost(const std::string& who, const Process& process) {
    note(who + " CPU:s", cpu_seconds(process) / pods_);
    note(who + " memory:B", peak_memory(process));
  }

  int pods_ = sized(10'000);
  std::string objects_;
  Stage stage_;
};

void race(Detail detail) {
  BacklogRace race(detail);
  for (int run = 0; run < runs(); ++run) {
    race.bare();
    race.platoon();
    race.kube_scheduler();
    race.kube_scheduler_on_every_node();
  }
}

const bool kHasBacklog =
    add_live_benchmark("live/backlog/plain", [] { race(Detail::kPlain); }) &&
    add_live_benchmark("live/backlog/realistic", [] { race(Detail::kRealistic); });

}  // namespace
}  // namespace platoon::test
