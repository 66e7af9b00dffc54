// What goes wrong on large clusters, at a small size. bench/ has the times and the memory.

#include <fmt/format.h>

#include <sstream>
#include "deploy/deploy_test.h"
#include "deploy/lagging_proxy.h"

namespace platoon::test {
namespace {

class Scale : public DeployTest {
 protected:
  int pods_with_messages() {
    return static_cast<int>(std::ranges::count_if(
        cluster->pods(), [](const auto& entry) { return !entry.second.message.empty(); }));
  }

  // The counters of its writes.
  std::string writes() {
    std::istringstream metrics(http_get(port_of(*platoon), "/metrics").body);
    std::string found;
    for (std::string line; std::getline(metrics, line);) {
      if (line.starts_with("rest_client_requests_total")) found += line + '\n';
    }
    return found;
  }

  std::unique_ptr<LaggingProxy> proxy;
};

TEST_F(Scale, AJobThatFitsOvertakesTheMessagesOfABacklogAndThenAllIsQuiet) {
  constexpr int kWaiting = 200;
  cluster->add_node("spare", 4);
  for (int gang = 0; gang < kWaiting / 10; ++gang)
    cluster->add_gang(fmt::format("big{}", gang), 10);
  platoon = cluster->start_platoon({"--config", folder.write("config.yaml", R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {qps: 50, burst: 40})")});
  // Any pod will do. The message of one that gets its place in line meanwhile is written last.
  ASSERT_TRUE(eventually([&] { return pods_with_messages() > 0; }));

  cluster->add_gang("small", 2, 2);
  ASSERT_TRUE(binds("small", 2));
  EXPECT_LT(pods_with_messages(), kWaiting);

  ASSERT_TRUE(eventually([&] { return pods_with_messages() == kWaiting; }));
  EXPECT_TRUE(says("big0-0", "0 of 10 pods fit"));
  // Longer than the pause before messages get new figures, which is 20 ms a pod.
  EXPECT_TRUE(eventually([&] {
    const std::string before = writes();
    return !eventually([&] { return writes() != before; }, std::chrono::seconds(5));
  }));
  EXPECT_THAT(cluster->events("big19-9", "FailedScheduling"), SizeIs(1));
}

class ColdStart : public Scale, public testing::WithParamInterface<const char*> {};

TEST_P(ColdStart, WritesNothingBeforeTheLastPageOfEveryList) {
  cluster->add_nodes(3);
  // Its name puts it on the first page, with none of the pods that fill the nodes.
  cluster->add_pod({"a-waiting", 8});
  for (const char* node : {"n1", "n2", "n3"})
    cluster->add_pod(
        {std::string("on-") + node, 8, fmt::format(R"({{"spec": {{"nodeName": "{}"}}}})", node)});
  proxy = std::make_unique<LaggingProxy>(client_for(cluster->plane().kubeconfig()), GetParam());
  const std::string server = fmt::format("server: 'http://127.0.0.1:{}'", proxy->port());
  platoon = cluster->start_platoon(
      {"--kubeconfig=" + folder.write("kubeconfig", kubeconfig_text(server, ""))});

  ASSERT_TRUE(eventually([&] { return proxy->is_holding(); }));
  EXPECT_FALSE(eventually([&] { return !writes().empty(); }, std::chrono::milliseconds(1500)));
  EXPECT_EQ(http_get(port_of(*platoon), "/readyz").status, 503);

  proxy->release_pages();
  EXPECT_TRUE(says("a-waiting", "Insufficient nvidia.com/gpu on 3 node(s)"));
  EXPECT_EQ(cluster->bound(), 3);
}

INSTANTIATE_TEST_SUITE_P(WithSlowPages, ColdStart,
                         testing::Values("/api/v1/pods", "/api/v1/nodes"));

}  // namespace
}  // namespace platoon::test
