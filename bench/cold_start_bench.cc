// Taking in 5,000 nodes and 50,000 realistic pods that run on them, live and from files.

#include <fmt/format.h>

#include <filesystem>
#include <future>
#include <nlohmann/json.hpp>

#include "bind_watch.h"
#include "harness/live_cluster.h"
#include "harness/usage.h"
#include "kubeclient/encoding.h"
#include "kubeclient/url.h"
#include "scoreboard.h"
#include "stage.h"

namespace platoon::test {
namespace {

double seconds_of(const std::function<void()>& work) {
  const auto start = BindWatch::Clock::now();
  work();
  return seconds_between(start, BindWatch::Clock::now());
}

// Side by side, in protobuf, and thrown away unread. A page size of 0 asks for all at once.
void download_lists(kube::Client& client, int page_size) {
  const auto download = [&](const char* path) {
    std::optional<kube::Page> page = kube::Page();
    do {
      kube::PageDecoder decoder([](const kube::Item& /*item*/, bool /*protobuf*/) {});
      const kube::Request request{.path = fmt::format("{}?limit={}&continue={}", path, page_size,
                                                      kube::url_escape(page->next)),
                                  .accept_protobuf = true};
      require(client.stream(request, std::bind_front(&kube::PageDecoder::feed, &decoder)).ok() &&
                  (page = decoder.finish()),
              "a list comes");
    } while (!page->next.empty());
  };
  auto nodes = std::async(std::launch::async, download, "/api/v1/nodes");
  download("/api/v1/pods");
  nodes.get();
}

// kubectl needs over 20 GB to print it all as YAML, so it prints parts, which are joined in one
// list.
constexpr int kParts = 4;
constexpr const char* kPrintYaml = R"(set -eo pipefail; exec > "$0"
items() { "$@" | sed -n '/^items:/,/^kind: List/{/^items:/!{/^kind: List/!p}}'; }
printf 'apiVersion: v1\nitems:\n'
items "$@" nodes
for ((part = 0; part < parts; ++part)); do items "$@" pods -l "part=$part"; done
echo 'kind: List')";
constexpr const char* kPrintJson = R"(exec "$@" nodes,pods > "$0")";

// It takes kubectl minutes, so it does it once.
void print_snapshot(ControlPlane& plane, const std::string& format, const std::string& file) {
  Process kubectl({find_program("bash").value(), "-c",
                   fmt::format("parts={}; {}", kParts, format == "yaml" ? kPrintYaml : kPrintJson),
                   file, find_program("kubectl").value(), "--kubeconfig=" + plane.kubeconfig(),
                   "--cache-dir=" + file + ".cache", "get", "-A", "-o", format});
  record(format + " kubectl:s", seconds_of([&] {
           require(kubectl.wait(std::chrono::minutes(30)) == 0, "kubectl prints the snapshot");
         }));
  record(format + " file:B", static_cast<double>(std::filesystem::file_size(file)));
}

// The whole command, with its output.
void load_snapshot(const std::string& format, const std::string& file, int gpus_in_use) {
  Process platoon({binary_path("platoon"), "simulate", file, "-o", "json"});
  double memory = 0;
  record(format + " load:s", seconds_of([&] {
           for (; platoon.running(); std::this_thread::sleep_for(std::chrono::milliseconds(10)))
             memory = std::max(memory, peak_memory(platoon));
         }));
  record(format + " load:B", memory);
  require(platoon.wait() == 0, "the snapshot loads: " + platoon.errors());
  require(nlohmann::json::parse(platoon.output())["before"]["gpusAllocated"] == gpus_in_use,
          "every pod of the snapshot counts");
}

void cold_start() {
  const int nodes = sized(5'000);
  const TempDir folder;
  const auto file_of = [&](const std::string& format) { return folder.path() + "/all." + format; };
  {
    Stage stage(Detail::kRealistic);
    stage.add_nodes(0, nodes);
    stage.add_pods(10 * nodes, [&](int i) {
      return PodManifest{.name = fmt::format("running-{}", i),
                         .gpus = i / nodes < 7 ? 1 : 0,
                         .node = node_name(i % nodes),
                         .part = std::to_string(i % kParts)};
    });
    for (int run = 0; run < runs() + 2; ++run) {
      const auto download = [&](int page_size) {
        return seconds_of([&] { download_lists(stage.plane().client(), page_size); });
      };
      record("download:s", std::min(download(0), download(2000)));
      std::unique_ptr<Process> platoon;
      record("cold start:s", seconds_of([&] { await_ready(*(platoon = stage.start_platoon())); }));
      record("cold start, peak memory:B", peak_memory(*platoon));
      const std::string allocated = fmt::format("\nplatoon_gpus_allocated {}\n", 7 * nodes);
      require(eventually([&] {
                return http_get(port_of(*platoon), "/metrics").body.find(allocated) !=
                       std::string::npos;
              }),
              "every pod of the lists counts");
    }
    for (const char* format : {"json", "yaml"})
      print_snapshot(stage.plane(), format, file_of(format));
  }
  for (int run = 0; run < runs(); ++run) {
    for (const char* format : {"json", "yaml"}) load_snapshot(format, file_of(format), 7 * nodes);
  }
}

// 20,000 pods fill 1,000 nodes, and one more waits.
void settled_memory(int variables) {
  const int nodes = sized(1'000);
  Stage stage(Detail::kPlain);
  stage.add_nodes(0, nodes);
  stage.add_pods(20 * nodes, [&](int i) {
    return PodManifest{.name = fmt::format("running-{}", i),
                       .gpus = i / nodes < 8 ? 1 : 0,
                       .node = node_name(i % nodes),
                       .cpu_millis = 1000,
                       .variables = variables};
  });
  stage.add_pod({"a-waiting"});
  BindWatch watch(stage.plane().client());
  for (int run = 0; run < runs(); ++run) {
    const auto platoon = stage.start_platoon();
    await_ready(*platoon);
    std::this_thread::sleep_for(std::chrono::seconds(2));
    record(variables > 0 ? "with variables:B" : "without variables:B", resident_memory(*platoon));
  }
  require(watch.binds() == 0, "the pod keeps waiting");
}

const bool kHasColdStart =
    add_live_benchmark("live/cold_start", cold_start) && add_live_benchmark("live/variables", [] {
      for (const int count : {0, 100}) settled_memory(count);
    });

}  // namespace
}  // namespace platoon::test
