#include "deploy/release.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

namespace platoon::test {

Release::Release(LiveCluster& cluster, const std::string& values)
    : plane_(cluster.plane()), ns_(cluster.ns() + "-system") {
  cluster.call("POST", "/api/v1/namespaces", R"({"metadata": {"name": ")" + ns_ + R"(",
    "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})");
  upgrade(values);
  kubeconfig_ = plane_.kubeconfig_for(ns_, "platoon");
}

Release::~Release() {
  try {
    helm({"uninstall", "platoon"});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cannot clean up: %s\n", error.what());
  }
}

void Release::helm(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {find_program("helm").value_or("helm"),
                                       "--kubeconfig=" + plane_.kubeconfig(), "-n", ns_});
  output_of(arguments);
}

void Release::upgrade(const std::string& values) {
  helm({"upgrade", "--install", "platoon", source_path("deploy/helm/platoon"), "-f",
        folder_.write("values.yaml", values)});
  write_config(get("configmap/platoon", R"(.data.config\.yaml)"));
  arguments_ =
      nlohmann::json::parse(get("deployment/platoon", ".spec.template.spec.containers[0].args"));
}

void Release::write_config(const std::string& text) const {
  std::filesystem::rename(folder_.write("next.yaml", text), config_file());
}

void Release::write_tls_file(const std::string& name, const std::string& text) const {
  std::filesystem::rename(folder_.write("next", text), folder_.path() + '/' + name);
}

std::string Release::get(const std::string& object, const std::string& path) const {
  return plane_.kubectl({"get", object, "-n", ns_, "-o", "jsonpath={" + path + '}'});
}

std::unique_ptr<Process> Release::start(const std::string& other_kubeconfig) const {
  std::vector<std::string> command = {binary_path("platoon")};
  for (std::string argument : arguments_) {
    if (argument == "--config=/etc/platoon/config.yaml") argument = "--config=" + config_file();
    if (argument.starts_with("--listen")) argument = "--listen=127.0.0.1:0";
    if (argument.starts_with("--secure-listen")) argument = "--secure-listen=127.0.0.1:0";
    command.push_back(absl::StrReplaceAll(argument, {{"/etc/platoon-tls", folder_.path()}}));
  }
  command.push_back("--kubeconfig=" + (other_kubeconfig.empty() ? kubeconfig_ : other_kubeconfig));
  auto replica = std::make_unique<Process>(command);
  const int port = port_of(*replica);
  if (!eventually([&] { return http_get(port, "/readyz").ok(); }))
    throw std::runtime_error("platoon is not ready: " + replica->errors());
  return replica;
}

int secure_port_of(const Process& platoon) {
  const std::string mark = "listening with TLS on 127.0.0.1:";
  if (!platoon.logs(mark)) throw std::runtime_error("no secure port: " + platoon.errors());
  const std::string log = platoon.errors();
  return std::stoi(log.substr(log.find(mark) + mark.size()));
}

std::string kubeconfig_text(const std::string& cluster, const std::string& user) {
  return fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{{}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                     cluster, user);
}

}  // namespace platoon::test
