#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "deploy/deploy_test.h"
#include "kubeclient/url.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

constexpr const char* kAlerts = "deploy/helm/platoon/files/alerts.yaml";
constexpr const char* kDashboard = "deploy/helm/platoon/files/dashboard.json";

// The first group of every match.
std::set<std::string> found_in(const std::string& text, const char* pattern) {
  std::set<std::string> found;
  const std::regex regex(pattern);
  for (std::sregex_iterator match(text.begin(), text.end(), regex), end; match != end; ++match)
    found.insert((*match)[1]);
  return found;
}

TEST(Alerts, EachFiresWhenItShouldAndIsDocumented) {
  REQUIRE_PROGRAM("promtool");
  const std::string promtool = find_program("promtool").value_or("");
  const std::string cases = source_path("test/deploy/alerts_test.yaml");
  for (const auto& command :
       {std::vector<std::string>{promtool, "check", "rules", source_path(kAlerts)},
        {promtool, "test", "rules", cases}}) {
    Process process(command);
    EXPECT_EQ(process.wait(), 0) << process.output() << process.errors();
  }
  const auto alerts = found_in(read_file(source_path(kAlerts)), R"(alert: (\w+))");
  EXPECT_EQ(found_in(read_file(cases), R"re(alertname="(\w+)")re"), alerts);
  EXPECT_EQ(found_in(read_file(source_path("docs/operations.md")), R"(\| `(Platoon\w+)`)"), alerts);
}

class Monitoring : public DeployTest {
 protected:
  // Some series appear only with their first event.
  void make_every_series() {
    cluster->add_nodes(1);
    cluster->add_gang("g", 2, 1);
    ASSERT_TRUE(binds("g-", 2));
    for (const std::string name : {"rejected-1", "rejected-2"}) {
      cluster->add_pod({name, 1});
      ASSERT_TRUE(binds(name, 1));
      cluster->call("PATCH", cluster->pods_path() + '/' + name + "/status",
                    R"({"status": {"phase": "Failed", "reason": "UnexpectedAdmissionError"}})");
    }
    ASSERT_TRUE(exports(*platoon, "platoon_node_set_aside_total{"));
    ASSERT_TRUE(exports(*platoon, "platoon_queue_gpus{"));
  }

  // What the Prometheus operator makes of the chart's ServiceMonitor.
  std::string prometheus_config() {
    const Json endpoint = Json::parse(release->get("servicemonitor/platoon", ".spec.endpoints[0]"));
    const auto follow = [this](const char* object, const char* ports, const std::string& name,
                               const char* field) {
      return release->get(object, fmt::format(R"({}[?(@.name=="{}")].{})", ports, name, field));
    };
    const std::string port =
        follow("deployment/platoon", ".spec.template.spec.containers[0].ports",
               follow("service/platoon", ".spec.ports", endpoint.at("port"), "targetPort"),
               "containerPort");
    EXPECT_THAT(release->arguments(), Contains("--secure-listen=:" + port));
    EXPECT_EQ(endpoint.at("bearerTokenFile"), kube::Environment().service_account_dir + "/token");
    return fmt::format(
        R"(
global: {{scrape_interval: 1s}}
scrape_configs:
  - job_name: platoon
    scheme: {}
    bearer_token_file: {}
    tls_config: {{insecure_skip_verify: {}}}
    static_configs: [{{targets: ["127.0.0.1:{}"]}}])",
        endpoint.at("scheme").dump(), folder.write("token", new_account("prometheus")),
        endpoint.at("tlsConfig").at("insecureSkipVerify").dump(), secure_port_of(*platoon));
  }

  void expect_known_names() {
    const std::string metrics = http_get(port_of(*platoon), "/metrics").body;
    std::set<std::string> series = found_in(metrics, R"(\n(\w+)[{ ])");
    series.insert("up");
    for (const char* file : {kAlerts, kDashboard}) {
      const auto names = found_in(read_file(source_path(file)), R"((\w+)\{job=)");
      EXPECT_THAT(names, AllOf(Not(IsEmpty()), testing::IsSubsetOf(series))) << file;
    }
    const std::string manual = read_file(source_path("docs/operations.md"));
    for (const std::string& name : found_in(metrics, R"(# TYPE (\w+))")) {
      EXPECT_NE(manual.find("| `" + name + '`'), std::string::npos)
          << "docs/operations.md lacks " << name;
    }
  }
};

TEST_F(Monitoring, EveryDashboardQueryHasAnAnswerOnARealPrometheus) {
  REQUIRE_PROGRAM("prometheus");
  define_monitors();
  install(fmt::format(R"(
queues: [{{name: q, namespaces: [{0}]}}]
monitoring:
  serviceMonitor: {{enabled: true}}
  readers: [{{kind: ServiceAccount, name: prometheus, namespace: {0}}}])",
                      cluster->ns()));
  platoon = release->start();
  const int port = free_port();
  const std::string config = folder.write("prometheus.yaml", prometheus_config());
  const Process prometheus({find_program("prometheus").value_or(""), "--config.file=" + config,
                            "--storage.tsdb.path=" + folder.path() + "/data",
                            fmt::format("--web.listen-address=127.0.0.1:{}", port)});
  ASSERT_NO_FATAL_FAILURE(make_every_series());
  ASSERT_NO_FATAL_FAILURE(expect_known_names());

  const Json dashboard = Json::parse(read_file(source_path(kDashboard)));
  for (const Json& panel : dashboard.at("panels")) {
    for (const Json& target : panel.at("targets")) {
      const std::string query = absl::StrReplaceAll(
          target.at("expr").get<std::string>(), {{"$job", "platoon"}, {"$__rate_interval", "1m"}});
      std::string answer;
      ASSERT_TRUE(eventually([&] {
        answer = http_get(port, "/api/v1/query?query=" + kube::url_escape(query)).body;
        return answer.find("\"value\"") != std::string::npos;
      })) << query
          << '\n'
          << answer << prometheus.errors();
      for (const std::string& label : found_in(target.value("legendFormat", ""), R"(\{\{(\w+))"))
        EXPECT_THAT(answer, HasSubstr('"' + label + "\":")) << query;
    }
  }
}

}  // namespace
}  // namespace platoon::test
