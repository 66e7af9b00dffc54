#include "console/live_feed.h"

#include <fmt/core.h>

#include <array>
#include <mutex>
#include <thread>

namespace platoon::console {
namespace {

using namespace std::chrono_literals;

// Time passes and the scheduler's stored state changes without any event in the mirror.
constexpr auto kLongestLife = 15s;

constexpr std::array kAdmissionLists = {
    "/apis/scheduling.k8s.io/v1/priorityclasses",
    "/apis/node.k8s.io/v1/runtimeclasses",
    "/api/v1/limitranges",
    "/api/v1/resourcequotas",
    "/apis/trainer.kubeflow.org/v1alpha1/clustertrainingruntimes",
    "/apis/trainer.kubeflow.org/v1alpha1/trainingruntimes"};

class LiveFeed final : public Feed {
 public:
  explicit LiveFeed(LiveSources sources)
      : sources_(std::move(sources)),
        last_(std::make_shared<Moment>(sources_.look())),
        heartbeat_([this](const std::stop_token& stop) {
          while (kube::sleep_for(1s, stop)) probe(stop);
        }) {}

  Status status() const override {
    const auto age = std::chrono::steady_clock::now().time_since_epoch() / kLongestLife;
    const std::lock_guard lock(problem_mutex_);
    return {.kind = "cluster",
            .title = sources_.client.connection().server.text(),
            .ns = sources_.ns,
            .is_one_namespace = sources_.is_one_namespace,
            .version = problem_.empty() ? fmt::format("{}.{}", sources_.mirror.version(), age) : "",
            .problem = problem_};
  }

  std::shared_ptr<const Moment> moment(std::optional<Time> /*at*/) override {
    const std::lock_guard lock(look_mutex_);
    if (!status().problem.empty()) return last_;
    auto fresh = std::make_shared<Moment>(sources_.look());
    // Had the server gone meanwhile, this one would lack the scheduler's queues.
    if (probe({})) last_ = std::move(fresh);
    return last_;
  }

  Result<DailyUsage> usage(int days, std::optional<Time> /*at*/) override {
    const Day today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
    return sources_.usage(today - std::chrono::days(days - 1), today);
  }

  SnapshotFiles admission(const std::stop_token& stop) override {
    SnapshotFiles files;
    std::vector<std::string> warnings;
    for (const std::string path : kAdmissionLists) {
      const kube::Response list = sources_.client.send({.path = path, .timeout = 20s}, stop);
      // Few manifests need a runtime, and one that lacks it says so itself.
      if (list.status == 404 || (list.status == 403 && path.ends_with("runtimes"))) continue;
      const std::string plural = path.substr(path.rfind('/') + 1);
      // The reader uses up the files that it is given, even if it fails.
      const Result<SnapshotFiles> trial =
          list.ok() ? read_snapshot_text(list.body, plural, {}) : fail(list.describe());
      if (trial) {
        files = read_snapshot_text(list.body, plural, std::move(files)).value();
      } else {
        warnings.push_back(
            fmt::format("the answer lacks the cluster's {}: {}", plural, trial.error().message));
      }
    }
    files.warnings = std::move(warnings);
    return files;
  }

 private:
  // Every user may ask for the version, and credentials that have run out fail here too.
  bool probe(const std::stop_token& stop) {
    const kube::Response answer = sources_.client.send({.path = "/version", .timeout = 10s}, stop);
    const bool is_there = answer.ok() || answer.status == 403;
    const std::lock_guard lock(problem_mutex_);
    problem_ = is_there ? "" : answer.describe();
    return is_there;
  }

  LiveSources sources_;
  std::mutex look_mutex_;
  std::shared_ptr<const Moment> last_;
  mutable std::mutex problem_mutex_;
  std::string problem_;
  std::jthread heartbeat_;
};

}  // namespace

std::unique_ptr<Feed> follow_cluster(LiveSources sources) {
  return std::make_unique<LiveFeed>(std::move(sources));
}

}  // namespace platoon::console
