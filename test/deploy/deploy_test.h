#pragma once

#include "deploy/release.h"
#include "live/live_test.h"

// For a test's body or SetUp(). Without the program it skips the test, or fails it in CI.
#define REQUIRE_PROGRAM(name)                                                      \
  if (!::platoon::test::find_program(name)) {                                      \
    ASSERT_FALSE(::platoon::test::in_ci()) << (name) << " is missing";             \
    GTEST_SKIP() << (name) << " is missing; run scripts/control-plane.sh --tools"; \
  }

namespace platoon::test {

class DeployTest : public LiveTest {
 protected:
  void SetUp() override {
    REQUIRE_PROGRAM("helm");
    LiveTest::SetUp();
  }

  void TearDown() override {
    LiveTest::TearDown();
    if (HasFailure() && standby) std::cerr << "The standby:\n" << standby->errors();
    standby.reset();
    platoon.reset();
  }

  void install(const std::string& values = "{}") {
    release = std::make_unique<Release>(*cluster, values);
  }

  // Lets install() make the Prometheus operator's objects.
  void define_monitors() {
    cluster->apply(crd("monitoring.coreos.com", "v1", "ServiceMonitor", "servicemonitors") +
                   "---\n" +
                   crd("monitoring.coreos.com", "v1", "PrometheusRule", "prometheusrules"));
    cluster->plane().await_definitions();
  }

  // Makes a ServiceAccount in the test's namespace, and returns a token of it.
  std::string new_account(const std::string& name) {
    cluster->call("POST", "/api/v1/namespaces/" + cluster->ns() + "/serviceaccounts",
                  R"({"metadata": {"name": ")" + name + "\"}}");
    std::string token = cluster->plane().kubectl({"create", "token", name, "-n", cluster->ns()});
    std::erase(token, '\n');
    return token;
  }

  // `platoon` leads.
  void start_both() {
    platoon = release->start();
    if (!platoon->logs("leading as")) throw std::runtime_error("no leader: " + platoon->errors());
    standby = release->start();
  }

  // Waits until the replica's metrics hold `text`.
  [[nodiscard]] static bool exports(const Process& replica, const std::string& text) {
    const int port = port_of(replica);
    return eventually(
        [&] { return http_get(port, "/metrics").body.find(text) != std::string::npos; });
  }

  std::unique_ptr<Release> release;
  std::unique_ptr<Process> standby;
  TempDir folder;
};

// A client with the credentials of a kubeconfig.
inline std::unique_ptr<kube::Client> client_for(const std::string& kubeconfig) {
  return kube::Client::create(kube::load_connection(kubeconfig, {}).value()).value();
}

}  // namespace platoon::test
