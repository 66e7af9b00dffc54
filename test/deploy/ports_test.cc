// Who may read what on the daemon's ports.

#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "deploy/deploy_test.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

class Ports : public DeployTest {
 protected:
  // Writes NAME.crt and NAME.key. Without an issuer it is an authority.
  void issue(const std::string& name, const std::string& subject, const std::string& issuer = "",
             const std::string& extension = "extendedKeyUsage=clientAuth", int days = 1) {
    const std::string script = R"(cd "$0"
      openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout "$1.key" -utf8 \
        -subj "$2" -addext "$4" | openssl x509 -req -copy_extensions copy -days "$5" -out "$1.crt" $3)";
    output_of({"/bin/sh", "-ec", script, folder.path(), name, subject,
               issuer.empty() ? "-key " + name + ".key"
                              : fmt::format("-CA {0}.crt -CAkey {0}.key", issuer),
               issuer.empty() ? kAuthority : extension, std::to_string(days)});
  }

  std::string file(const std::string& name) { return read_file(folder.path() + '/' + name); }

  kube::Connection holder(const std::string& name, const std::string& token = "") {
    return {.certificate = {file(name + ".crt")}, .key = {file(name + ".key")}, .token = token};
  }

  static kube::Response get(int port, kube::Connection client, const std::string& path) {
    client.server = {.host = "127.0.0.1", .port = port};
    client.insecure = client.ca.text.empty();
    return kube::Client::create(client).value()->send({.path = path});
  }

  // As the API server does with its --client-ca-file.
  void publish_authority(const std::string& name) {
    cluster->plane().apply(
        Json{{"apiVersion", "v1"},
             {"kind", "ConfigMap"},
             {"metadata",
              {{"name", "extension-apiserver-authentication"}, {"namespace", "kube-system"}}},
             {"data", {{"client-ca-file", file(name + ".crt")}}}}
            .dump());
  }

  struct Visitor {
    std::string story;
    kube::Connection credentials;
    int status;
  };

  std::vector<Visitor> visitors() {
    issue("ca", "/CN=ca");
    issue("other-ca", "/CN=ca");
    issue("middle", "/CN=middle", "ca", kAuthority);
    issue("ann", "/CN=ann", "ca");
    issue("bob", "/CN=bob", "ca");
    issue("member", "/O=x/O=Zoë, \"ops\"/CN=carol", "ca");
    issue("master", "/O=system:masters/CN=dan", "ca");
    issue("nameless", "/O=system:masters", "ca");
    issue("twice", "/CN=ann/CN=bob", "ca");
    issue("foreign", "/CN=ann", "other-ca");
    issue("expired", "/CN=ann", "ca", "extendedKeyUsage=clientAuth", -1);
    issue("server", "/CN=ann", "ca", "extendedKeyUsage=serverAuth");
    issue("unchained", "/CN=ann", "middle");
    issue("bobs", "/CN=ann", "bob");
    const auto chain = [this](const std::string& name, const std::string& issuer) {
      kube::Connection client = holder(name);
      client.certificate.text += file(issuer + ".crt");
      return client;
    };
    const std::string reader = new_account("reader");
    return {{"no credentials", {}, 403},
            {"a reader's token", {.token = reader}, 200},
            {"the administrator's token", {.token = cluster->plane().connection().token}, 200},
            {"another account's token", {.token = new_account("tenant")}, 403},
            {"an unknown token", {.token = "unknown"}, 401},
            {"a cut token", {.token = reader.substr(0, reader.size() - 8)}, 401},
            {"a reader's certificate", holder("ann"), 200},
            {"another user's certificate", holder("bob"), 403},
            {"a certificate of a reading group", holder("member"), 200},
            {"a certificate of system:masters", holder("master"), 200},
            {"a certificate without a name", holder("nameless"), 403},
            {"of two names the last counts", holder("twice"), 403},
            {"another authority's certificate", holder("foreign"), 401},
            {"the same with that authority", chain("foreign", "other-ca"), 401},
            {"an expired certificate", holder("expired"), 401},
            {"a server's certificate", holder("server"), 401},
            {"a whole chain", chain("unchained", "middle"), 200},
            {"a chain with a gap", holder("unchained"), 401},
            {"a certificate that a user signed", chain("bobs", "bob"), 401},
            {"a good certificate wins over a token", holder("bob", reader), 403},
            {"a bad certificate gives way to a token", holder("foreign", reader), 200}};
  }

  static constexpr const char* kAuthority = "basicConstraints=critical,CA:TRUE";
};

TEST_F(Ports, AdmitWhomKubeSchedulerAdmits) {
  const std::vector<Visitor> all = visitors();
  publish_authority("ca");
  install(fmt::format(R"(
dryRun: true
monitoring:
  readers: [{{kind: ServiceAccount, name: reader, namespace: {}}}, {{kind: User, name: ann}},
            {{kind: Group, name: 'Zoë, "ops"'}}])",
                      cluster->ns()));
  const int theirs = free_port();
  const auto reference = cluster->plane().start_kube_scheduler(
      "profiles: [{schedulerName: reference}]",
      {fmt::format("--secure-port={}", theirs), "--bind-address=127.0.0.1",
       "--authentication-kubeconfig=" + cluster->plane().kubeconfig(),
       "--authorization-kubeconfig=" + cluster->plane().kubeconfig()});
  cluster->add_nodes(1);
  cluster->add_pod({"secret-job"});
  platoon = release->start();
  const int ours = secure_port_of(*platoon);
  ASSERT_TRUE(platoon->logs("would bind"));
  ASSERT_TRUE(eventually([&] { return get(theirs, holder("master"), "/metrics").ok(); }))
      << reference->errors();

  for (const auto& [story, credentials, status] : all) {
    SCOPED_TRACE(story);
    EXPECT_EQ(get(theirs, credentials, "/metrics").status, status);
    for (const auto& [path, text] :
         {std::pair("/metrics", "platoon_"), {"/shadow", "secret-job"}}) {
      const kube::Response answer = get(ours, credentials, path);
      EXPECT_EQ(answer.status, status) << answer.describe();
      EXPECT_EQ(answer.body.find(text) != std::string::npos, status == 200) << answer.body;
    }
  }
  for (const char* path : {"/healthz", "/livez", "/readyz"})
    EXPECT_EQ(get(ours, {}, path).body, "ok");
  EXPECT_EQ(http_get(ours, "/metrics").status, 0);
}

TEST_F(Ports, FollowRightsByPathAndRememberAnswersBriefly) {
  issue("old", "/CN=old");
  issue("new", "/CN=new");
  issue("former", "/O=system:masters/CN=ann", "old");
  issue("latter", "/O=system:masters/CN=ann", "new");
  publish_authority("old");
  const kube::Connection scraper = {.token = new_account("scraper")};
  // Kubernetes' own role for /metrics.
  cluster->plane().kubectl({"create", "clusterrolebinding", cluster->ns(),
                            "--clusterrole=system:monitoring",
                            "--serviceaccount=" + cluster->ns() + ":scraper"});
  platoon = cluster->start_platoon({"--secure-listen=127.0.0.1:0"});
  const int port = secure_port_of(*platoon);
  ASSERT_TRUE(eventually([&] { return get(port, scraper, "/metrics").ok(); }));
  EXPECT_EQ(get(port, scraper, "/shadow").status, 403);
  EXPECT_EQ(get(port, holder("former"), "/shadow").status, 200);

  const auto reviews = [this] {
    std::istringstream metrics(cluster->call("GET", "/metrics"));
    int count = 0;
    for (std::string line; std::getline(metrics, line);) {
      if (line.starts_with("apiserver_request_total{") && line.find("reviews\"") != line.npos)
        count += std::stoi(line.substr(line.rfind(' ')));
    }
    return count;
  };
  const int before = reviews();
  for (int i = 0; i < 20; ++i) EXPECT_TRUE(get(port, scraper, "/metrics").ok());
  EXPECT_GT(before, 0);
  EXPECT_LT(reviews() - before, 10);

  cluster->plane().kubectl({"delete", "clusterrolebinding", cluster->ns()});
  publish_authority("new");
  EXPECT_TRUE(eventually([&] { return get(port, scraper, "/metrics").status == 403; }));
  EXPECT_TRUE(eventually([&] { return get(port, holder("latter"), "/shadow").ok(); }));
  EXPECT_EQ(get(port, holder("former"), "/shadow").status, 401);
}

TEST_F(Ports, AdmitNobodyWithoutAnAnswerAndSayWhy) {
  new_account("powerless");
  const std::string kubeconfig = cluster->plane().kubeconfig_for(cluster->ns(), "powerless");
  platoon = cluster->start_platoon({"--secure-listen=127.0.0.1:0", "--kubeconfig=" + kubeconfig});
  const int port = secure_port_of(*platoon);
  const std::string token = cluster->plane().connection().token;
  EXPECT_EQ(get(port, {.token = token}, "/metrics").status, 503);
  EXPECT_EQ(get(port, {}, "/metrics").status, 503);
  EXPECT_EQ(get(port, {}, "/livez").status, 200);
  EXPECT_THAT(platoon->errors(), AllOf(HasSubstr("tokenreviews: HTTP 403"), Not(HasSubstr(token))));
  platoon->signal(SIGTERM);
  EXPECT_EQ(platoon->wait(), 0);
}

TEST_F(Ports, OffLoopbackThePlainOneServesOnlyHealth) {
  for (const std::string host : {"", "0.0.0.0", "localhost"}) {
    const int port = free_port();
    const Process daemon({binary_path("platoon"), "run", "--dry-run",
                          "--kubeconfig=" + cluster->plane().kubeconfig(),
                          fmt::format("--listen={}:{}", host, port)});
    const auto status = [&](const char* path) {
      const kube::Url server = {
          .tls = false, .host = host == "localhost" ? host : "127.0.0.1", .port = port};
      return kube::Client::create({.server = server}).value()->send({.path = path}).status;
    };
    ASSERT_TRUE(eventually([&] { return status("/readyz") == 200; })) << daemon.errors();
    for (const char* path : {"/healthz", "/livez"}) EXPECT_EQ(status(path), 200) << host;
    for (const char* path : {"/metrics", "/shadow", "/%6detrics", "/metrics?x=/livez"})
      EXPECT_EQ(status(path), host == "localhost" ? 200 : 404) << host << path;
    EXPECT_THAT(daemon.errors(), Not(HasSubstr("with TLS")));
  }
}

TEST_F(Ports, ShowTheChartsCertificateAndTakeUpItsSuccessor) {
  define_monitors();
  install("monitoring: {tlsSecret: certificate, serviceMonitor: {enabled: true}}");
  const std::string host = "platoon." + release->ns() + ".svc";
  for (const std::string name : {"first", "second"}) {
    issue(name + "-ca", "/CN=" + name);
    issue(name, "/CN=platoon", name + "-ca", "subjectAltName=DNS:" + host);
  }
  release->write_tls_file("tls.crt", file("first.crt"));
  release->write_tls_file("tls.key", file("first.key"));
  platoon = release->start();
  const std::string name =
      release->get("servicemonitor/platoon", ".spec.endpoints[0].tlsConfig.serverName");
  const auto is_from = [&](const std::string& authority) {
    const kube::Connection client = {.ca = {file(authority)}, .tls_server_name = name};
    return get(secure_port_of(*platoon), client, "/livez").ok();
  };
  EXPECT_TRUE(is_from("first-ca.crt"));

  release->write_tls_file("tls.crt", file("second.crt"));
  ASSERT_TRUE(platoon->logs("keeping the last good certificate"));
  EXPECT_TRUE(is_from("first-ca.crt"));
  release->write_tls_file("tls.key", file("second.key"));
  ASSERT_TRUE(platoon->logs("reloaded the certificate"));
  EXPECT_TRUE(is_from("second-ca.crt"));
  EXPECT_FALSE(is_from("first-ca.crt"));
}

TEST_F(Ports, RefuseBadFlagsByName) {
  issue("a", "/CN=a");
  issue("b", "/CN=b");
  folder.write("empty", "");
  const std::string secure = "--secure-listen=127.0.0.1:0";
  const std::string certificate = "--tls-cert-file=" + folder.path() + '/';
  const std::string key = "--tls-private-key-file=" + folder.path() + '/';
  const std::string taken = fmt::format("127.0.0.1:{}", cluster->plane().port());
  const std::tuple<std::vector<std::string>, int, std::string> cases[] = {
      {{"--secure-listen=10262"}, 2, "--secure-listen: \"10262\" is not HOST:PORT"},
      {{secure, certificate + "a.crt"}, 2, "requires --tls-private-key-file"},
      {{certificate + "a.crt", key + "a.key"}, 2, "requires --secure-listen"},
      {{secure, certificate + "absent", key + "a.key"}, 2, folder.path() + "/absent"},
      {{secure, certificate + "a.crt", key + "b.key"},
       2,
       "b.key are not a certificate and its key"},
      {{secure, certificate + "empty", key + "empty"},
       2,
       "empty are not a certificate and its key"},
      {{"--secure-listen=" + taken}, 1, "cannot listen on " + taken}};
  for (const auto& [flags, status, complaint] : cases) {
    const auto daemon = cluster->start_platoon(flags);
    EXPECT_EQ(daemon->wait(), status) << complaint;
    EXPECT_THAT(daemon->errors(), HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace platoon::test
