#pragma once

// Finds the API server and the credentials for it.

#include <optional>
#include <string>
#include <vector>

#include "kubeclient/url.h"
#include "model/result.h"

namespace platoon::kube {

// A program that prints credentials, as those of EKS, GKE and AKS do.
struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> command;
  std::vector<std::string> environment;  // NAME=VALUE
  std::string cluster_json;  // What it is told of the cluster, less the authority; may be empty.
  std::string install_hint;
};

struct Pem {
  std::string text;
  std::string file;  // If set, it is read again from time to time.
};

struct Connection {
  Url server;
  std::optional<Url> proxy;

  Pem ca;                       // Empty: the system's authorities.
  std::string tls_server_name;  // Empty: the server's host.
  bool insecure = false;

  Pem certificate;
  Pem key;
  std::string token;
  std::string token_file;  // Read again from time to time. Wins over `token` once readable.
  std::optional<ExecPlugin> exec;

  std::string source;  // Where this came from, for messages.
  bool in_cluster = false;
  std::string ns = "default";  // Of the context.
};

// What the search takes from the process's environment.
struct Environment {
  std::string kubeconfig;
  std::string home;
  std::string service_host;
  std::string service_port;
  std::string https_proxy;
  std::string http_proxy;
  std::string no_proxy;
  std::string context;  // If set, it replaces the current one.
  std::string service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount";

  static Environment of_process();
};

// Reads the file at `path` or, if that is empty, the first that exists of: the files of KUBECONFIG
// (merged), ~/.kube/config, and the pod's service account. Every error is a fault in the user's
// files or environment.
[[nodiscard]] Result<Connection> load_connection(
    const std::string& path, const Environment& environment = Environment::of_process());

// Reads a whole file of up to 4 MiB, such as a token or a certificate.
[[nodiscard]] Result<std::string> read_small_file(const std::string& path);

}  // namespace platoon::kube
