#include "kubeclient/kubeconfig.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "codec/document.h"
#include "codec/json_text.h"

namespace platoon::kube {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kProxyForm =
    "expected an http://, https:// or socks5:// URL, with any user and password percent-encoded "
    "(%40 for @)";

struct File {
  std::string path;
  DocValue root;
};

// A cluster, a context or a user, and the file that defines it.
struct Entry {
  const File* file = nullptr;
  const DocValue* value = nullptr;

  std::string text(std::string_view key) const { return std::string(value->text_of(key)); }
  bool has(std::string_view key) const {
    return value->find(key) != nullptr && !value->find(key)->is_null();
  }
  std::string path(std::string_view key) const {
    return text(key).empty() ? "" : (fs::path(file->path).parent_path() / text(key)).string();
  }
  tl::unexpected<Error> refuse(std::string_view key, std::string_view cause) const {
    const DocValue* field = value->find(key);
    return fail(fmt::format("{}: {}: {}",
                            place_in(input_name(file->path), field != nullptr ? *field : *value),
                            key, cause));
  }

  // From KEY-data, or else from the file that KEY names.
  Result<Pem> pem(const std::string& key) const {
    if (const std::string data = text(key + "-data"); !data.empty()) {
      Pem given;
      if (!absl::Base64Unescape(data, &given.text)) return refuse(key + "-data", "is not base64");
      return given;
    }
    if (text(key).empty()) return Pem();
    Result<std::string> read = read_small_file(path(key));
    if (!read) return refuse(key, read.error().message);
    return Pem{*std::move(read), path(key)};
  }
  bool is_true(std::string_view key) const {
    return has(key) && value->find(key)->as_bool() == true;
  }
};

// As in kubectl, the first file that defines a name supplies the whole entry.
Result<Entry> find_entry(const std::vector<File>& files, const std::string& kind,
                         const std::string& name) {
  for (const File& file : files) {
    const DocValue* list = file.root.find(kind + 's');
    if (list == nullptr) continue;
    for (const DocValue& item : list->children) {
      if (item.text_of("name") != name) continue;
      const DocValue* value = item.find(kind);
      return Entry{&file, value != nullptr ? value : &item};
    }
  }
  return fail(fmt::format("{}: there is no {} named {}", input_name(files.front().path), kind,
                          quote_text(name)));
}

Result<void> read_cluster(const Entry& cluster, Connection& connection) {
  const std::optional<Url> url = parse_url(cluster.text("server"));
  if (!url) return cluster.refuse("server", "expected a URL such as https://host:6443");
  connection.server = *url;
  connection.tls_server_name = cluster.text("tls-server-name");
  connection.insecure = cluster.is_true("insecure-skip-tls-verify");
  if (!cluster.text("proxy-url").empty()) {
    connection.proxy = parse_proxy_url(cluster.text("proxy-url"));
    if (!connection.proxy) return cluster.refuse("proxy-url", kProxyForm);
  }
  return cluster.pem("certificate-authority").map([&](Pem pem) { connection.ca = std::move(pem); });
}

// The cluster as an exec plugin gets it, with the extension that is meant for plugins as `config`.
std::string describe_for_plugin(const Entry& cluster) {
  DocValue told{.type = DocValue::Type::kMap};
  for (const char* key : {"server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url",
                          "disable-compression"}) {
    if (cluster.has(key)) told.children.push_back(*cluster.value->find(key));
  }
  if (cluster.has("extensions")) {
    for (const DocValue& named : cluster.value->find("extensions")->children) {
      const DocValue* extension = named.find("extension");
      if (named.text_of("name") == "client.authentication.k8s.io/exec" && extension != nullptr)
        told.children.emplace_back(*extension).key = "config";
    }
  }
  return json_text(told);
}

Result<ExecPlugin> read_exec(const Entry& exec, const Entry& cluster) {
  ExecPlugin plugin{.api_version = exec.text("apiVersion"),
                    .install_hint = exec.text("installHint")};
  if (exec.text("command").empty()) return exec.refuse("command", "is missing");
  if (!plugin.api_version.starts_with("client.authentication.k8s.io/v1")) {
    return exec.refuse("apiVersion", "expected client.authentication.k8s.io/v1 or v1beta1");
  }
  const bool is_path = exec.text("command").find('/') != std::string::npos;
  plugin.command = {is_path ? fs::absolute(exec.path("command")).string() : exec.text("command")};
  if (exec.has("args")) {
    for (const DocValue& argument : exec.value->find("args")->children)
      plugin.command.push_back(argument.text);
  }
  if (exec.has("env")) {
    for (const DocValue& entry : exec.value->find("env")->children) {
      plugin.environment.push_back(
          fmt::format("{}={}", entry.text_of("name"), entry.text_of("value")));
    }
  }
  if (exec.is_true("provideClusterInfo")) plugin.cluster_json = describe_for_plugin(cluster);
  return plugin;
}

Result<void> read_user(const Entry& user, const Entry& cluster, Connection& connection) {
  for (const char* key : {"auth-provider", "username", "as"}) {
    if (user.has(key))
      return user.refuse(key, "is not supported; use a token, a certificate or an exec plugin");
  }
  connection.token = user.text("token");
  connection.token_file = user.path("tokenFile");
  for (auto [key, pem] : {std::pair("client-certificate", &connection.certificate),
                          {"client-key", &connection.key}}) {
    Result<Pem> read = user.pem(key);
    if (!read) return fail(read.error());
    *pem = *std::move(read);
  }
  const bool has_own = !connection.token.empty() || !connection.token_file.empty() ||
                       !connection.certificate.text.empty();
  if (has_own || !user.has("exec")) return {};
  return read_exec({user.file, user.value->find("exec")}, cluster).map([&](ExecPlugin plugin) {
    connection.exec = std::move(plugin);
  });
}

Result<Connection> from_files(const std::vector<std::string>& paths, std::string current) {
  std::vector<File> files;
  for (const std::string& path : paths) {
    Result<std::vector<DocValue>> documents = read_documents(path);
    if (!documents) return fail(documents.error());
    files.push_back({path, documents->empty() ? DocValue() : std::move(documents->front())});
    if (current.empty()) current = files.back().root.text_of("current-context");
  }
  if (current.empty()) return fail(input_name(paths.front()) + ": current-context is not set");
  const Result<Entry> context = find_entry(files, "context", current);
  if (!context) return fail(context.error());

  Connection connection{.source = input_name(context->file->path)};
  if (!context->text("namespace").empty()) connection.ns = context->text("namespace");
  const Result<Entry> cluster = find_entry(files, "cluster", context->text("cluster"));
  if (!cluster) return fail(cluster.error());
  Result<void> read = read_cluster(*cluster, connection);
  if (read && !context->text("user").empty()) {
    read = find_entry(files, "user", context->text("user")).and_then([&](const Entry& user) {
      return read_user(user, *cluster, connection);
    });
  }
  return read.map([&] { return std::move(connection); });
}

Result<Connection> from_service_account(const Environment& environment) {
  const std::string& host = environment.service_host;
  const std::optional<Url> url = parse_url(
      fmt::format("https://{}:{}", host.find(':') == std::string::npos ? host : '[' + host + ']',
                  environment.service_port));
  if (!url) return fail("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not an address");
  const std::string ca_file = environment.service_account_dir + "/ca.crt";
  return read_small_file(ca_file).map([&](std::string ca) {
    return Connection{.server = *url,
                      .ca = {std::move(ca), ca_file},
                      .token_file = environment.service_account_dir + "/token",
                      .source = "the pod's service account",
                      .in_cluster = true};
  });
}

Result<Connection> find_connection(const std::string& path, const Environment& environment) {
  if (!path.empty()) return from_files({path}, environment.context);
  std::vector<std::string> paths = absl::StrSplit(environment.kubeconfig, ':', absl::SkipEmpty());
  if (paths.empty() && !environment.home.empty()) paths = {environment.home + "/.kube/config"};
  std::erase_if(paths, [](const std::string& candidate) {
    std::error_code error;
    return !fs::exists(candidate, error);
  });
  if (!paths.empty()) return from_files(paths, environment.context);
  if (!environment.service_host.empty()) return from_service_account(environment);
  return fail("no cluster to connect to: pass --kubeconfig, set KUBECONFIG, or run in a pod");
}

std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return "";
}

}  // namespace

Result<std::string> read_small_file(const std::string& path) {
  constexpr size_t kMostBytes = 4 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string content;
  std::array<char, 4096> buffer{};
  while (content.size() <= kMostBytes && file.read(buffer.data(), buffer.size()).gcount() > 0) {
    content.append(buffer.data(), file.gcount());
  }
  if (content.size() > kMostBytes) return fail(printable(path) + ": the file is too large");
  if (!file.eof()) return fail(fmt::format("{}: {}", printable(path), std::strerror(errno)));
  return content;
}

Environment Environment::of_process() {
  return {variable({"KUBECONFIG"}),
          variable({"HOME"}),
          variable({"KUBERNETES_SERVICE_HOST"}),
          variable({"KUBERNETES_SERVICE_PORT"}),
          variable({"HTTPS_PROXY", "https_proxy"}),
          variable({"HTTP_PROXY", "http_proxy"}),
          variable({"NO_PROXY", "no_proxy"})};
}

Result<Connection> load_connection(const std::string& path, const Environment& environment) {
  Result<Connection> connection = find_connection(path, environment);
  if (!connection || connection->proxy) return connection;
  const Url& server = connection->server;
  const std::string& proxy = server.tls ? environment.https_proxy : environment.http_proxy;
  if (proxy.empty() || bypasses_proxy(server, environment.no_proxy)) return connection;
  connection->proxy = parse_proxy_url(proxy);
  if (!connection->proxy)
    return fail(fmt::format("{}_PROXY: {}", server.tls ? "HTTPS" : "HTTP", kProxyForm));
  return connection;
}

}  // namespace platoon::kube
