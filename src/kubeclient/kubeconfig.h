#pragma once

// Finds the API server and the credentials for it.

#include <string>

#include "model/result.h"

namespace platoon::kube {

struct Connection {
  bool tls = true;
  std::string host;  // An IPv6 address has no brackets.
  int port = 443;
  std::string path_prefix;  // Empty, or with a slash at the start and none at the end.

  std::string ca_pem;           // Empty: the system's authorities.
  std::string tls_server_name;  // Empty: `host`.
  bool insecure = false;

  std::string client_certificate_pem;
  std::string client_key_pem;
  std::string token;
  std::string token_file;  // Read again from time to time. Wins over `token` once readable.

  std::string source;  // Where this came from, for messages.
  bool in_cluster = false;

  // "https://host:port/prefix". Holds no credential.
  std::string url() const;
};

// What the search takes from the process's environment.
struct Environment {
  std::string kubeconfig;  // KUBECONFIG
  std::string home;
  std::string service_host;  // KUBERNETES_SERVICE_HOST
  std::string service_port;
  std::string service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount";

  static Environment of_process();
};

// Reads the file at `path` or, if that is empty, the first that exists of: the files of KUBECONFIG
// (merged), ~/.kube/config, and the pod's service account. Every error is one of input.
[[nodiscard]] Result<Connection> load_connection(
    const std::string& path, const Environment& environment = Environment::of_process());

}  // namespace platoon::kube
