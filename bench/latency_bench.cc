// How soon a gang is bound once it can be.

#include <fmt/format.h>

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

// What waits for the full pool "main": gangs that budgets keep from preempting, gangs that can
// never fit, thousands of shapes, an elastic gang, and gangs that spread or are pinned to hosts.
void add_worst_jobs(Stage& stage) {
  const auto add_gang = [&](const std::string& name, int members, int minimum, std::string patch) {
    stage.add_pods(members, [&](int i) {
      PodManifest pod = member(name, i, minimum, 8, "main");
      pod.patch = patch.empty() ? R"({"spec": {"nodeSelector": {"kubernetes.io/hostname": ")" +
                                      node_name(i) + "\"}}}"
                                : patch;
      return pod;
    });
  };
  for (int i = 0; i < 10; ++i) {
    add_gang("blocked" + std::to_string(i), 2 + i, 2 + i,
             R"({"spec": {"priorityClassName": "high"}})");
    add_gang("never" + std::to_string(i), 17 + i, 17 + i,
             R"({"metadata": {"annotations": {"platoon.sched/required-topology":
                 "cloud.google.com/gce-topology-subblock"}}})");
  }
  add_gang("elastic", sized(5'000), 8, "{}");
  add_gang("pinned", sized(1'000), sized(1'000), "");
  add_gang("spread", sized(1'000), sized(1'000), R"({"spec": {"topologySpreadConstraints": [{
      "maxSkew": 1, "topologyKey": "cloud.google.com/gce-topology-block",
      "whenUnsatisfiable": "DoNotSchedule",
      "labelSelector": {"matchLabels": {"platoon.sched/group": "spread"}}}]}})");
  stage.add_pods(sized(2'500), [](int i) {
    return PodManifest{
        .name = "shape-" + std::to_string(i), .gpus = 4, .pool = "main", .cpu_millis = 1000 + i};
  });
}

// As small_gang(), but in a pool of its own. A pod ends in the full pool just before, which is news
// to the jobs that wait there, and all of those are ahead in line.
void amid_the_worst() {
  const int nodes = sized(5'000) - 8;
  Stage stage(Detail::kPlain);
  stage.add_nodes(0, nodes);
  stage.add_nodes(nodes, 8, "spare");
  stage.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses",
             R"({"metadata": {"name": "high"}, "value": 100})");
  for (int i = 0; i < 200; ++i) {
    stage.call("POST", "/apis/policy/v1/namespaces/default/poddisruptionbudgets",
               fmt::format(R"({{"metadata": {{"name": "b{0}"}}, "spec": {{"maxUnavailable": 0,
                               "selector": {{"matchLabels": {{"part": "{0}"}}}}}}}})",
                           i));
  }
  const auto running = [](int i) {
    return PodManifest{.name = "running-" + std::to_string(i),
                       .gpus = 4,
                       .node = node_name(i / 2),
                       .part = std::to_string(i % 200)};
  };
  stage.add_pods(2 * nodes, running);
  // A budget lets a pod go that is still Pending.
  for (int i = 0; i < 2 * nodes; ++i) {
    PodManifest pod = running(i);
    pod.patch =
        R"({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})";
    stage.call("PUT", "/api/v1/namespaces/default/pods/" + pod.name + "/status",
               pod_json(pod, Detail::kPlain));
  }
  add_worst_jobs(stage);
  BindWatch watch(stage.plane().client());
  const auto platoon = stage.start_platoon();
  await_ready(*platoon);
  for (int64_t seen = -1; seen != stage.events();
       std::this_thread::sleep_for(std::chrono::seconds(3)))
    seen = stage.events();
  for (int run = 0; run < 10 * runs(); ++run) {
    const std::string gang = 'g' + std::to_string(run);
    stage.add_pod({"blocker", 8, node_name(nodes)});
    stage.add_pods(8, [&](int i) { return member(gang, i, 8, 8, "spare"); });
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    const size_t before = watch.binds();
    stage.delete_pod(running(2 * run).name);
    const auto start = BindWatch::Clock::now();
    stage.delete_pod("blocker");
    // One of the shapes takes the room in the full pool.
    record("gang amid the worst:s", seconds_between(start, watch.await(before + 9)));
    for (int i = 0; i < 8; ++i) stage.delete_pod(gang + '-' + std::to_string(i));
  }
}

const bool kHasLatency = add_live_benchmark("live/amid_the_worst", amid_the_worst) &&
                         add_live_benchmark("live/small_gang", small_gang) &&
                         add_live_benchmark("live/large_gang", thousand_members) &&
                         add_live_benchmark("live/behind_a_backlog", behind_a_backlog);

}  // namespace
}  // namespace platoon::test
