#include "harness/control_plane.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <sstream>

namespace platoon::test {
namespace {

// These wait for controllers that do not run.
constexpr std::string_view kWithoutControllers =
    "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection";

std::string program(const std::string& name) {
  const std::optional<std::string> path = find_program(name);
  if (!path) throw std::runtime_error(name + " is not installed");
  return *path;
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  for (const char* variable : {"KUBEBUILDER_ASSETS", "PATH"}) {
    const char* value = std::getenv(variable);
    std::istringstream folders(value == nullptr ? "" : value);
    for (std::string folder; std::getline(folders, folder, ':');) {
      const std::string path = std::filesystem::path(folder) / name;
      if (access(path.c_str(), X_OK) == 0) return path;
    }
  }
  return std::nullopt;
}

std::string ControlPlane::missing() {
  std::string names;
  for (const char* name :
       {"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}) {
    if (!find_program(name)) names += std::string(" ") + name;
  }
  return names.empty() ? "" : "not in KUBEBUILDER_ASSETS or PATH:" + names;
}

ControlPlane& ControlPlane::shared() {
  static ControlPlane plane;
  return plane;
}

ControlPlane::ControlPlane(const std::vector<std::string>& flags)
    : port_(free_port()), ca_file_(folder_.path() + "/certs/apiserver.crt") {
  const std::string& folder = folder_.path();
  const std::string etcd = fmt::format("http://127.0.0.1:{}", free_port());
  const std::string peer = fmt::format("http://127.0.0.1:{}", free_port());
  etcd_command_ = {program("etcd"),
                   "--data-dir=" + folder + "/etcd",
                   "--unsafe-no-fsync",
                   "--listen-client-urls=" + etcd,
                   "--advertise-client-urls=" + etcd,
                   "--listen-peer-urls=" + peer,
                   "--initial-advertise-peer-urls=" + peer,
                   "--initial-cluster=default=" + peer,
                   "--quota-backend-bytes=8000000000"};
  etcd_ = std::make_unique<Process>(etcd_command_);

  std::random_device random;
  const std::string token = fmt::format("{:08x}{:08x}", random(), random());
  const std::string key = folder_.write(
      "accounts.key",
      output_of({program("openssl"), "ecparam", "-name", "prime256v1", "-genkey", "-noout"}));
  kubeconfig_ = write_kubeconfig("admin", token);
  server_command_ = {
      program("kube-apiserver"),
      "--etcd-servers=" + etcd,
      fmt::format("--secure-port={}", port_),
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      "--cert-dir=" + folder + "/certs",
      "--token-auth-file=" + folder_.write("tokens.csv", token + ",admin,admin,system:masters\n"),
      "--authorization-mode=RBAC",
      "--service-cluster-ip-range=10.0.0.0/16",
      "--service-account-issuer=platoon-test",
      "--service-account-key-file=" + key,
      "--service-account-signing-key-file=" + key,
      fmt::format("--disable-admission-plugins={}", kWithoutControllers)};
  server_command_.insert(server_command_.end(), flags.begin(), flags.end());
  start_server();
}

ControlPlane::~ControlPlane() = default;

void ControlPlane::stop_server() { server_.reset(); }

void ControlPlane::start_server() {
  server_ = std::make_unique<Process>(server_command_);
  // The first start writes the certificate, so an early client may have read only part of it.
  const auto is_ready = [this, is_first_start = !admin_] {
    if (is_first_start) {
      auto client = kube::load_connection(kubeconfig_).and_then([](const kube::Connection& found) {
        return kube::Client::create(found, {.qps = -1});
      });
      if (!client) return false;
      admin_ = *std::move(client);
    }
    return admin_->send({.path = "/readyz"}).ok() &&
           admin_->send({.path = "/api/v1/namespaces/default"}).ok();
  };
  if (!eventually([&] { return !server_->running() || is_ready(); }, std::chrono::minutes(2)) ||
      !server_->running()) {
    throw std::runtime_error("kube-apiserver did not start: " + server_->errors());
  }
}

void ControlPlane::save() {
  server_.reset();
  etcd_->signal(SIGTERM);
  if (!etcd_->wait()) throw std::runtime_error("etcd did not stop");
  std::filesystem::rename(folder_.path() + "/etcd", folder_.path() + "/saved");
}

void ControlPlane::restore() {
  server_.reset();
  etcd_.reset();
  std::filesystem::remove_all(folder_.path() + "/etcd");
  std::filesystem::copy(folder_.path() + "/saved", folder_.path() + "/etcd",
                        std::filesystem::copy_options::recursive);
  etcd_ = std::make_unique<Process>(etcd_command_);
  start_server();
}

std::string ControlPlane::write_kubeconfig(const std::string& name, const std::string& token) {
  return folder_.write(name + ".kubeconfig", fmt::format(R"(apiVersion: v1
kind: Config
current-context: test
contexts: [{{name: test, context: {{cluster: test, user: test}}}}]
users: [{{name: test, user: {{token: "{}"}}}}]
clusters: [{{name: test, cluster: {{server: "https://127.0.0.1:{}", certificate-authority: "{}"}}}}]
)",
                                                         token, port_, ca_file_));
}

std::string ControlPlane::kubeconfig_for(const std::string& ns,
                                         const std::string& service_account) {
  std::string token = kubectl({"create", "token", service_account, "-n", ns});
  std::erase(token, '\n');
  return write_kubeconfig(ns + '-' + service_account, token);
}

std::string ControlPlane::kubectl(const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {program("kubectl"), "--kubeconfig=" + kubeconfig_,
                                      "--cache-dir=" + folder_.path() + "/cache"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return output_of(command);
}

void ControlPlane::apply(const std::string& yaml) {
  kubectl({"apply", "--validate=false", "-f", folder_.write("applied.yaml", yaml)});
}

// `kubectl wait` fails on a definition that has no conditions yet.
void ControlPlane::await_definitions() {
  const auto are_served = [this] {
    const std::string states =
        kubectl({"get", "crd", "-o",
                 R"(go-template={{range .items}}[{{range .status.conditions}})"
                 R"({{if eq .type "Established"}}{{.status}}{{end}}{{end}}]{{end}})"});
    return states.find("[]") == std::string::npos && states.find("False") == std::string::npos;
  };
  if (!eventually(are_served)) throw std::runtime_error("a CRD is not established");
}

std::unique_ptr<Process> ControlPlane::start_controllers(const std::string& controllers) {
  return std::make_unique<Process>(std::vector<std::string>{
      program("kube-controller-manager"), "--kubeconfig=" + kubeconfig_, "--secure-port=0",
      "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000",
      "--pvclaimbinder-sync-period=1s", "--controllers=" + controllers});
}

std::unique_ptr<Process> ControlPlane::start_kube_scheduler(const std::string& more_config,
                                                            std::vector<std::string> flags) {
  const std::string config =
      folder_.write("kube-scheduler.yaml", fmt::format(R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {{leaderElect: false}}
clientConnection: {{kubeconfig: "{}", qps: -1}}
{})",
                                                       kubeconfig_, more_config));
  flags.insert(flags.begin(), {program("kube-scheduler"), "--config=" + config, "--secure-port=0"});
  return std::make_unique<Process>(flags);
}

}  // namespace platoon::test
