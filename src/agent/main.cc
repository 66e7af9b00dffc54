#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include "agent/agent.h"
#include "kubeclient/logging.h"
#include "kubeclient/stop_signal.h"
#include "model/text.h"

namespace platoon::agent {
namespace {

constexpr int kBadInput = 2;

int serve(const std::string& kubeconfig, const Options& options) {
  kube::StopSignal signal;
  const auto client =
      kube::load_connection(kubeconfig).and_then([](const kube::Connection& connection) {
        return kube::Client::create(connection);
      });
  if (!client) {
    spdlog::error("{}", client.error().message);
    return kBadInput;
  }
  spdlog::info("reporting the GPUs of node {}", printable(options.node));
  Agent(**client, options).run(signal.source().get_token());
  return 0;
}

int run(int argc, char** argv) {
  CLI::App app("Publishes a node's GPU links and their use.", "platoon-agent");
  app.set_version_flag("--version", "platoon-agent " PLATOON_VERSION);
  Options options;
  std::string kubeconfig;
  LogOptions log;
  double interval = 1;
  double tool_timeout = 20;
  app.option_defaults()->always_capture_default();
  app.add_option("--node", options.node, "The name of this node")
      ->required()
      ->check([](const std::string& name) { return name.empty() ? "is empty" : ""; });
  app.add_option("--kubeconfig", kubeconfig, "Default: the pod's service account");
  app.add_option("--pod-resources-socket", options.socket, "The kubelet's");
  app.add_option("--kubelet-config", options.kubelet_config, "Its file, to report its NUMA policy");
  app.add_option("--nvidia-smi", options.tools.nvidia_smi);
  app.add_option("--amd-smi", options.tools.amd_smi);
  app.add_option("--rocm-smi", options.tools.rocm_smi);
  app.add_option("--interval", interval, "Seconds between polls of the kubelet")
      ->check(CLI::Range(0.01, 3600.0));
  app.add_option("--tool-timeout", tool_timeout, "Seconds after which a GPU tool counts as hung")
      ->check(CLI::Range(0.01, 3600.0));
  app.add_option("--log-level", log.level)
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  app.add_option("--log-format", log.format)->check(CLI::IsMember({"text", "json"}));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  options.interval = std::chrono::milliseconds(std::lround(interval * 1000));
  options.tools.limit = std::chrono::milliseconds(std::lround(tool_timeout * 1000));
  set_up_logging(log);
  return serve(kubeconfig, options);
}

}  // namespace
}  // namespace platoon::agent

int main(int argc, char** argv) try {
  return platoon::agent::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "platoon-agent: %s\n", error.what());
  return 1;
}
