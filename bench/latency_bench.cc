// How soon a gang is bound once it can be.

#include "bind_watch.h"
#include "harness/usage.h"
#include "scoreboard.h"
#include "stage.h"

namespace platoon::test {
namespace {

PodManifest member(const std::string& gang, int rank, int members, int gpus,
                   const std::string& pool = "") {
  return {gang + '-' + std::to_string(rank), gpus, "", gang, members, pool};
}

// From the request that deletes the pod in its way to the last bind.
void small_gang() {
  Stage stage(Detail::kRealistic);
  stage.add_nodes(0, 8);
  BindWatch watch(stage.plane().client());
  const auto platoon = stage.start_platoon();
  for (int run = 1; run <= 10 * runs(); ++run) {
    const std::string gang = 'g' + std::to_string(run);
    stage.add_pod({"blocker", 8, node_name(0)});
    stage.add_pods(8, [&](int i) { return member(gang, i, 8, 8); });
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    require(std::cmp_equal(watch.binds(), 9 * run - 8), "only the blocker is bound");
    const auto start = BindWatch::Clock::now();
    stage.delete_pod("blocker");
    record("gang of 8:s", seconds_between(start, watch.await(size_t{9} * run)));
    stage.call("DELETE", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0");
  }
}

// The same, and the bare client starts when that request returns.
void thousand_members() {
  const int members = sized(1'000);
  Stage stage(Detail::kRealistic);
  stage.add_nodes(0, members);
  stage.add_pod({"blocker", 8, node_name(0)});
  stage.add_pods(members, [&](int i) { return member("g", i, members, 8); });
  {
    const auto platoon = stage.start_platoon();
    stage.await_events(members);
  }
  stage.plane().save();
  for (int run = 0; run < 2 * (runs() + 2); ++run) {
    const bool is_bare = run % 2 == 0;
    stage.restore();
    BindWatch watch(stage.plane().client());
    const auto platoon = is_bare ? nullptr : stage.start_platoon();
    if (platoon) await_ready(*platoon);
    std::this_thread::sleep_for(std::chrono::seconds(1));
    require(watch.binds() == 0, "the gang waits");
    const auto start = BindWatch::Clock::now();
    stage.delete_pod("blocker");
    if (is_bare) {
      stage.bind(members, [](int i) {
        return PodManifest{"g-" + std::to_string(i), 8, node_name(i)};
      });
    }
    record(is_bare ? "large gang bare:s" : "large gang platoon:s",
           seconds_between(start, watch.await(members)));
  }
}

// From the request that makes the last member of a gang of 2 to its last bind.
void time_jobs(Stage& stage, BindWatch& watch, const std::string& figure) {
  for (int run = 0; run < 10 * runs(); ++run) {
    const size_t before = watch.binds();
    stage.add_pod(member("job", 0, 2, 4, "spare"));
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const auto start = BindWatch::Clock::now();
    stage.add_pod(member("job", 1, 2, 4, "spare"));
    record(figure, seconds_between(start, watch.await(before + 2)));
    stage.delete_pod("job-0");
    stage.delete_pod("job-1");
  }
}

// 1,000 gangs of 10 wait for a pool of 500 full nodes, and another pool has one free node.
void behind_a_backlog() {
  const int nodes = sized(500);
  const int waiting = sized(10'000);
  Stage stage(Detail::kPlain);
  stage.add_nodes(0, nodes);
  stage.add_nodes(nodes, 1, "spare");
  stage.add_pods(nodes, [](int i) {
    return PodManifest{"running-" + std::to_string(i), 8, node_name(i)};
  });
  BindWatch watch(stage.plane().client());
  auto platoon = stage.start_platoon();
  await_ready(*platoon);
  time_jobs(stage, watch, "job alone:s");

  platoon.reset();
  stage.add_pods(waiting, [](int i) {
    return member("waiting-" + std::to_string(i / 10), i % 10, 10, 8, "main");
  });
  const int64_t events = stage.events();
  platoon = stage.start_platoon(50);
  await_ready(*platoon);
  time_jobs(stage, watch, "job amid messages:s");

  platoon = nullptr;
  platoon = stage.start_platoon();
  // Events come last. The few that the first process had yet to write are lost with it.
  stage.await_events(events + waiting / 2);
  for (int64_t seen = 0; seen != stage.events();
       std::this_thread::sleep_for(std::chrono::seconds(2)))
    seen = stage.events();
  time_jobs(stage, watch, "job behind a backlog:s");

  for (int run = 0; run < runs(); ++run) {
    constexpr int kSeconds = 10;
    const double before = cpu_seconds(*platoon);
    std::this_thread::sleep_for(std::chrono::seconds(kSeconds));
    record("idle:%", 100 * (cpu_seconds(*platoon) - before) / kSeconds);
  }
  require(std::cmp_equal(watch.nodes_in_use(), nodes), "the backlog still waits");
}

const bool kHasLatency = add_live_benchmark("live/small_gang", small_gang) &&
                         add_live_benchmark("live/large_gang", thousand_members) &&
                         add_live_benchmark("live/behind_a_backlog", behind_a_backlog);

}  // namespace
}  // namespace platoon::test
