#pragma once

// A real etcd and kube-apiserver on loopback. The programs come from $KUBEBUILDER_ASSETS, else
// from $PATH. What cannot be set up throws std::runtime_error.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/process.h"
#include "kubeclient/client.h"
#include "support/test_data.h"

namespace platoon::test {

// The path of one of the control plane's programs.
std::optional<std::string> find_program(const std::string& name);

class ControlPlane {
 public:
  // Names the programs that are not to be found. Empty if all are there.
  static std::string missing();
  // One for the whole process, started on first use.
  static ControlPlane& shared();

  // Returns once the server is ready. `flags` are added to kube-apiserver's.
  explicit ControlPlane(const std::vector<std::string>& flags = {});
  ~ControlPlane();

  int port() const { return port_; }
  // The server's certificate, with its authority. Other servers on loopback may borrow it.
  const std::string& ca_file() const { return ca_file_; }
  std::string key_file() const { return ca_file_.substr(0, ca_file_.rfind('.')) + ".key"; }

  // The administrator's.
  const kube::Connection& connection() const { return admin_->connection(); }
  kube::Client& client() { return *admin_; }
  const std::string& kubeconfig() const { return kubeconfig_; }

  // Writes a kubeconfig with a token of an existing ServiceAccount, and returns its path.
  std::string kubeconfig_for(const std::string& ns, const std::string& service_account);

  // Runs kubectl as the administrator and returns its output. Throws if it fails.
  std::string kubectl(const std::vector<std::string>& arguments);
  // `kubectl apply` of YAML text.
  void apply(const std::string& yaml);
  // Returns once the server serves every CRD.
  void await_definitions();

  // A kube-controller-manager that runs only `controllers`, such as "job".
  std::unique_ptr<Process> start_controllers(const std::string& controllers);

  // `more_config` is YAML for its configuration.
  std::unique_ptr<Process> start_kube_scheduler(const std::string& more_config,
                                                std::vector<std::string> flags = {});

  // Kills kube-apiserver; etcd keeps the objects.
  void stop_server();
  void start_server();

  // Stops etcd and kube-apiserver, and keeps all objects as they are now.
  void save();
  // Starts both afresh on those objects.
  void restore();

 private:
  std::string write_kubeconfig(const std::string& name, const std::string& token);

  TempDir folder_;
  int port_ = 0;
  std::string ca_file_;
  std::string kubeconfig_;
  std::vector<std::string> etcd_command_;
  std::vector<std::string> server_command_;
  std::unique_ptr<Process> etcd_;
  std::unique_ptr<Process> server_;
  std::unique_ptr<kube::Client> admin_;
};

}  // namespace platoon::test
