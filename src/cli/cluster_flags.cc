#include "cli/cluster_flags.h"

#include <CLI/CLI.hpp>

#include "kubeclient/logging.h"
#include "model/text.h"

namespace platoon {

void add_connection_flags(CLI::App& command, ClusterFlags& flags) {
  add_kubeconfig_flag(command, flags.kubeconfig);
  command.add_option("--context", flags.context, "Of the kubeconfig")->type_name("NAME");
}

void add_cluster_flags(CLI::App& command, ClusterFlags& flags) {
  add_config_flag(command, flags.config);
  add_connection_flags(command, flags);
  command.add_option("--scheduler", flags.scheduler, "Its Lease, if the cluster has several")
      ->type_name("NAMESPACE/NAME")
      ->envname("PLATOON_SCHEDULER")
      ->check([](const std::string& name) {
        return std::ranges::count(name, '/') == 1 && !name.starts_with('/') && !name.ends_with('/')
                   ? ""
                   : quote_text(name) + " is not NAMESPACE/NAME";
      });
  command.add_option("-n,--namespace", flags.ns)->type_name("NAME");
  command.add_flag("-A,--all-namespaces", flags.all_namespaces);
}

Result<std::unique_ptr<kube::Client>> connect(const ClusterFlags& flags, const Config& config) {
  set_up_logging({});
  kube::Environment environment = kube::Environment::of_process();
  environment.context = flags.context;
  return kube::load_connection(
             flags.kubeconfig.empty() ? config.client.kubeconfig : flags.kubeconfig, environment)
      .and_then([](kube::Connection found) { return kube::Client::create(std::move(found)); });
}

}  // namespace platoon
