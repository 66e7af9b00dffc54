#pragma once

#include <benchmark/benchmark.h>

#include <functional>

#include "harness/control_plane.h"
#include "manifests.h"

namespace platoon::test {

// `count` at the percentage of PLATOON_BENCH_SIZE, for a quick look.
int sized(int count);
// PLATOON_BENCH_RUNS, or 3.
int runs();

// Registers work that takes its own samples. The time that is shown for it includes its set-up.
bool add_live_benchmark(const std::string& name, const std::function<void()>& work);

// A control plane of its own, whose pods are in the namespace "default". Failures throw.
class Stage {
 public:
  explicit Stage(Detail detail) : detail_(detail) {}

  ControlPlane& plane() { return plane_; }
  std::string call(const std::string& method, const std::string& path,
                   const std::string& body = "");

  void add_nodes(int first, int count, const std::string& pool = "main");
  void add_pod(const PodManifest& pod);
  void add_pods(int count, const std::function<PodManifest(int)>& make);
  void delete_pod(const std::string& name);
  // Goes back to what ControlPlane::save() saw, and waits for the server's caches.
  void restore();

  // The bare client: it knows each pod's name and node, and does nothing but post.
  void bind(int count, const std::function<PodManifest(int)>& make);

  int64_t events();
  // Waits for that many.
  void await_events(int64_t count);

  // Runs with the default configuration, but for the rate limit.
  std::unique_ptr<Process> start_platoon(int qps = -1);
  // With MostAllocated. 0 percent is its default sampling.
  std::unique_ptr<Process> start_kube_scheduler(int percent_of_nodes);

 private:
  Detail detail_;
  TempDir folder_;
  ControlPlane plane_;
};

// Waits for platoon's first lists.
void await_ready(const Process& platoon);

}  // namespace platoon::test
