// The ways to reach the API server, and credentials that change under a running process.

#include <fmt/format.h>
#include <httplib.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "deploy/deploy_test.h"
#include "deploy/relay.h"

namespace platoon::test {
namespace {

class Connection : public DeployTest {
 protected:
  // `more` holds further fields of the cluster's entry.
  std::string kubeconfig(const std::string& server, const std::string& user,
                         const std::string& more = "") {
    return folder.write("kubeconfig",
                        kubeconfig_text(fmt::format("server: '{}', certificate-authority: {}, "
                                                    "tls-server-name: kubernetes.default, {}",
                                                    server, cluster->plane().ca_file(), more),
                                        user));
  }
  std::string server() { return cluster->plane().connection().server.text(); }
  std::string admin() { return "token: '" + cluster->plane().connection().token + '\''; }
  static int status(kube::Client& client) { return client.send({.path = "/api"}).status; }
};

TEST_F(Connection, ReachesAServerByIpv6) {
  const Relay relay(cluster->plane().port(), {.is_ipv6 = true});
  if (relay.port() == 0) GTEST_SKIP() << "this system has no IPv6 loopback";
  EXPECT_EQ(status(*client_for(kubeconfig(fmt::format("https://[::1]:{}", relay.port()), admin()))),
            200);
}

TEST_F(Connection, TunnelsThroughAProxyThatNeverSeesTheToken) {
  for (const char* host : {"127.0.0.1", "[::1]"}) {
    Relay proxy(cluster->plane().port(), {.kind = Relay::Kind::kHttpProxy});
    const std::string target = fmt::format("{}:{}", host, cluster->plane().port());
    const std::string entry = fmt::format("proxy-url: 'http://me:pw@127.0.0.1:{}'", proxy.port());
    EXPECT_EQ(status(*client_for(kubeconfig("https://" + target, admin(), entry))), 200);
    EXPECT_THAT(proxy.greeting(), AllOf(StartsWith("CONNECT " + target + ' '),
                                        HasSubstr("Proxy-Authorization: Basic bWU6cHc="),
                                        Not(HasSubstr(cluster->plane().connection().token))));
  }
}

TEST_F(Connection, GoesThroughAnHttpsProxyThatItTrusts) {
  for (const bool is_trusted : {true, false}) {
    Relay proxy(cluster->plane().port(), {.kind = Relay::Kind::kHttpProxy,
                                          .certificate = cluster->plane().ca_file(),
                                          .key = cluster->plane().key_file()});
    const std::string entry = fmt::format("proxy-url: 'https://me:pw@127.0.0.1:{}'", proxy.port());
    kube::Connection connection =
        kube::load_connection(kubeconfig(server(), admin(), entry), {}).value();
    if (!is_trusted) connection.ca = {};
    EXPECT_EQ(status(*kube::Client::create(connection).value()), is_trusted ? 200 : 0);
    EXPECT_EQ(proxy.greeting().find("bWU6cHc=") != std::string::npos, is_trusted);
  }
}

TEST_F(Connection, LetsASocksProxyResolveTheName) {
  Relay proxy(cluster->plane().port(), {.kind = Relay::Kind::kSocksProxy});
  const kube::Environment environment{
      .https_proxy = fmt::format("socks5://me:p%40w@127.0.0.1:{}", proxy.port())};
  EXPECT_EQ(
      status(*kube::Client::create(
                  kube::load_connection(kubeconfig("https://api.invalid", admin()), environment)
                      .value())
                  .value()),
      200);
  EXPECT_EQ(proxy.greeting(), "me:p@w@api.invalid");
}

// The real server does not show what it was sent.
TEST_F(Connection, TheServerNeverSeesTheProxysPassword) {
  httplib::SSLServer mirror(cluster->plane().ca_file().c_str(),
                            cluster->plane().key_file().c_str());
  mirror.Get("/", [](const httplib::Request& request, httplib::Response& response) {
    for (const auto& [name, value] : request.headers)
      response.body += fmt::format("{}: {}\n", name, value);
  });
  const Relay proxy(mirror.bind_to_any_port("127.0.0.1"), {.kind = Relay::Kind::kHttpProxy});
  const std::jthread serving([&] { mirror.listen_after_bind(); });
  const std::string entry = fmt::format("proxy-url: 'http://me:pw@127.0.0.1:{}'", proxy.port());
  EXPECT_THAT(
      client_for(kubeconfig("https://api.invalid", "token: t", entry))->send({.path = "/"}).body,
      AllOf(HasSubstr("Bearer t"), HasSubstr("Host: api.invalid"), Not(HasSubstr("Proxy-"))));
  mirror.stop();
}

TEST_F(Connection, AnExecPluginGetsItsConfigAndItsErrorsReachTheUser) {
  folder.write(
      "credential",
      R"({"apiVersion": "client.authentication.k8s.io/v1", "status": {"token": "refused"}})");
  const std::string file =
      kubeconfig(server(),
                 R"(exec: {
    apiVersion: client.authentication.k8s.io/v1, provideClusterInfo: true, command: sh,
    args: [-c, 'echo "$KUBERNETES_EXEC_INFO" >"$DIR/info"; echo visit the portal >&2; cat "$DIR/credential" && rm "$DIR/credential"'],
    env: [{name: DIR, value: )" +
                     folder.path() + "}]}",
                 "extensions: [{name: other, extension: 1}, {name: "
                 "client.authentication.k8s.io/exec, extension: {audience: [a, 1]}}]");
  platoon = cluster->start_platoon({"--kubeconfig=" + file});
  EXPECT_TRUE(platoon->logs("sh: visit the portal"));
  EXPECT_TRUE(platoon->logs("sh failed with status 1"));
  platoon.reset();
  const nlohmann::json told =
      nlohmann::json::parse(read_file(folder.path() + "/info"))["spec"]["cluster"];
  EXPECT_EQ(told["config"].dump(), R"({"audience":["a",1]})");
  EXPECT_EQ(told["server"], server());
  EXPECT_TRUE(told.contains("certificate-authority-data"));

  folder.write(
      "credential",
      R"({"apiVersion": "client.authentication.k8s.io/v1", "status": {"token": "refused"}})");
  const auto client = client_for(file);
  EXPECT_TRUE(eventually([&] {
    return client->send({.path = "/api"}).error.find("sh failed with status 1") !=
           std::string::npos;
  }));
}

// A handshake can outlast a Lease.
TEST_F(Connection, AWriteIsHeldBackIfLeaveEndsWhileItConnects) {
  cluster->add_node("n1");
  for (const bool keeps_leave : {false, true}) {
    std::atomic<bool> has_leave = true;
    const Relay relay(cluster->plane().port(), {.on_accept = [&] { has_leave = keeps_leave; }});
    const kube::Response response =
        client_for(kubeconfig(fmt::format("https://127.0.0.1:{}", relay.port()), admin()))
            ->send({.method = "PATCH",
                    .path = "/api/v1/nodes/n1",
                    .body = R"({"spec": {"unschedulable": true}})",
                    .content_type = kube::kMergePatch,
                    .may_send = [&] { return has_leave.load(); }});
    EXPECT_EQ(response.error, keeps_leave ? "" : "no longer allowed to write");
    EXPECT_EQ(cluster->call("GET", "/api/v1/nodes/n1").find("unschedulable") != std::string::npos,
              keeps_leave);
  }
}

TEST_F(Connection, AnExecPluginRunsAgainOnlyWhenItsTokenIsRefusedOrExpires) {
  const std::string& good = cluster->plane().connection().token;
  const auto offer = [&](const std::string& token, const char* year) {
    folder.write("credential", fmt::format(R"({{"apiVersion": "client.authentication.k8s.io/v1",
      "status": {{"token": "{}", "expirationTimestamp": "{}-01-01T00:00:00Z"}}}})",
                                           token, year));
  };
  offer("refused", "2200");
  const auto client = client_for(kubeconfig(server(), R"(exec: {
    apiVersion: client.authentication.k8s.io/v1, command: sh,
    args: [-c, 'echo >>"$DIR/runs"; cat "$DIR/credential"'],
    env: [{name: DIR, value: )" + folder.path() + "}]}"));
  const auto runs = [&] { return read_file(folder.path() + "/runs").size(); };
  EXPECT_EQ(status(*client), 401);
  offer(good, "2000");
  ASSERT_TRUE(eventually([&] { return status(*client) == 200; }));
  offer(good, "2200");
  const size_t expired = runs();
  ASSERT_TRUE(eventually([&] { return status(*client) == 200 && runs() > expired; }));
  const size_t lasting = runs();
  EXPECT_FALSE(eventually([&] { return status(*client) != 200 || runs() > lasting; },
                          std::chrono::milliseconds(1500)));
}

TEST_F(Connection, AnExecPluginThatHangsLeavesTheLastTokenInUse) {
  folder.write("credential", R"({"apiVersion": "client.authentication.k8s.io/v1", "status": {
      "expirationTimestamp": "2000-01-01T00:00:00Z", "token": ")" +
                                 cluster->plane().connection().token + "\"}}");
  const auto client = client_for(kubeconfig(server(), R"(exec: {
    apiVersion: client.authentication.k8s.io/v1, command: sh,
    args: [-c, 'if mv "$DIR/credential" "$DIR/used"; then cat "$DIR/used"; else echo $$ >"$DIR/pid"; exec sleep 600; fi'],
    env: [{name: DIR, value: )" + folder.path() + "}]}"));
  ASSERT_TRUE(eventually(
      [&] { return status(*client) == 200 && std::filesystem::exists(folder.path() + "/pid"); }));
  EXPECT_EQ(kill(std::stoi(read_file(folder.path() + "/pid")), 0), 0)
      << "the request outwaited the plugin";
}

TEST_F(Connection, TheLeaderOutlivesItsTokenAndLogsNone) {
  install("log: {level: debug}");
  // A token that is bound to a Secret dies with it.
  const std::string secrets = "/api/v1/namespaces/" + release->ns() + "/secrets";
  cluster->call("POST", secrets, R"({"metadata": {"name": "anchor"}})");
  std::string first =
      cluster->plane().kubectl({"create", "token", "platoon", "-n", release->ns(),
                                "--bound-object-kind=Secret", "--bound-object-name=anchor"});
  std::erase(first, '\n');
  const std::string second = kube::load_connection(release->kubeconfig(), {}).value().token;
  const auto with_first = client_for(kubeconfig(server(), "token: " + first));
  const std::string file = folder.write("token", first);
  platoon = release->start(kubeconfig(server(), "tokenFile: " + file));
  cluster->add_nodes(2);

  std::filesystem::remove(file);
  cluster->add_gang("before", 2, 4);
  ASSERT_TRUE(binds("before", 2));
  folder.write("token", second);
  cluster->call("DELETE", secrets + "/anchor");
  ASSERT_TRUE(eventually([&] { return status(*with_first) == 401; }));
  cluster->add_gang("after", 2, 4);
  EXPECT_TRUE(binds("after", 2));
  const std::string renewed = release->get("lease/platoon", ".spec.renewTime");
  EXPECT_TRUE(
      eventually([&] { return release->get("lease/platoon", ".spec.renewTime") != renewed; }));
  EXPECT_TRUE(platoon->running());
  EXPECT_THAT(platoon->errors(),
              AllOf(Not(HasSubstr("HTTP 401")), Not(HasSubstr(first)), Not(HasSubstr(second))));
}

}  // namespace
}  // namespace platoon::test
