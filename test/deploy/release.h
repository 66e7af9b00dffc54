#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/live_cluster.h"

namespace platoon::test {

// The chart, installed in a namespace of its own that enforces the `restricted` level. There is no
// kubelet, so start() plays its part. What fails throws std::runtime_error.
class Release {
 public:
  // `values` is YAML.
  Release(LiveCluster& cluster, const std::string& values);
  ~Release();

  // Also rewrites the file that the replicas read, as a kubelet would.
  void upgrade(const std::string& values);

  const std::string& ns() const { return ns_; }
  std::string config_file() const { return folder_.path() + "/config.yaml"; }
  void write_config(const std::string& text) const;
  // Writes a file of the Secret that `monitoring.tlsSecret` names, as the replicas see it.
  void write_tls_file(const std::string& name, const std::string& text) const;
  const std::vector<std::string>& arguments() const { return arguments_; }
  // With a token of the scheduler's ServiceAccount.
  const std::string& kubeconfig() const { return kubeconfig_; }
  // `kubectl get OBJECT -o jsonpath={PATH}` in the release's namespace.
  std::string get(const std::string& object, const std::string& path) const;

  // A replica with the Deployment's arguments, on loopback. Returns once it is ready.
  std::unique_ptr<Process> start(const std::string& other_kubeconfig = "") const;

 private:
  void helm(std::vector<std::string> arguments) const;

  ControlPlane& plane_;
  std::string ns_;
  TempDir folder_;
  std::string kubeconfig_;
  std::vector<std::string> arguments_;
};

// The port of a running platoon's --secure-listen.
int secure_port_of(const Process& platoon);

// A kubeconfig for `cluster` and `user`, which are the fields of those entries as YAML.
std::string kubeconfig_text(const std::string& cluster, const std::string& user);

}  // namespace platoon::test
