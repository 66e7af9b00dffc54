#include <filesystem>

#include "deploy/deploy_test.h"

namespace platoon::test {
namespace {

class AgentPolicy : public DeployTest {
 protected:
  void SetUp() override {
    DeployTest::SetUp();
    if (!cluster) return;
    install("agent: {enabled: true, namespace: " + cluster->ns() + '}');
    cluster->add_node("own", 8, R"({"metadata": {"annotations": {"example.com/kept": "1"}}})");
    cluster->add_node("other");
    cluster->add_pod(
        {"agent", 0, R"({"spec": {"nodeName": "own", "serviceAccountName": "platoon-agent"}})"});
    std::string token =
        cluster->plane().kubectl({"create", "token", "platoon-agent", "-n", cluster->ns(),
                                  "--bound-object-kind=Pod", "--bound-object-name=agent"});
    std::erase(token, '\n');
    kubeconfig = folder.write(
        "kubeconfig", kubeconfig_text("server: '" + cluster->plane().connection().server.text() +
                                          "', certificate-authority: " + cluster->plane().ca_file(),
                                      "token: " + token));
  }

  // The refusal, or nothing.
  static std::string patch(const std::string& kubeconfig, const std::string& node,
                           const std::string& body) {
    return client_for(kubeconfig)
        ->send({"PATCH", "/api/v1/nodes/" + node, body, kube::kMergePatch})
        .error;
  }

  std::string kubeconfig;
};

TEST_F(AgentPolicy, AnAgentChangesOnlyTheGpuAnnotationsOfItsOwnNode) {
  const std::string report =
      R"({"metadata": {"annotations": {"platoon.sched/gpus-in-use": "{}"}}})";
  // The server takes a moment to load a policy.
  ASSERT_TRUE(eventually([&] { return !patch(kubeconfig, "other", report).empty(); }));
  EXPECT_THAT(patch(kubeconfig, "other", report), HasSubstr("only the node that its pod runs on"));
  EXPECT_THAT(patch(cluster->plane().kubeconfig_for(cluster->ns(), "platoon-agent"), "own", report),
              HasSubstr("only the node that its pod runs on"));
  for (const auto& [body, refusal] :
       {std::pair(R"({"metadata": {"annotations": {"example.com/new": "1"}}})", "sched/gpu*"),
        {R"({"metadata": {"annotations": {"example.com/kept": "2"}}})", "sched/gpu*"},
        {R"({"metadata": {"annotations": null}})", "sched/gpu*"},
        {R"({"metadata": {"labels": {"platoon.sched/gpu": "1"}}})", "only annotations"},
        {R"({"metadata": {"finalizers": ["example.com/f"]}})", "only annotations"},
        {R"({"spec": {"unschedulable": true}})", "only annotations"}}) {
    EXPECT_THAT(patch(kubeconfig, "own", body), HasSubstr(refusal)) << body;
  }
  EXPECT_EQ(patch(kubeconfig, "own", report), "");
  EXPECT_EQ(patch(cluster->plane().kubeconfig(), "own", R"({"spec": {"unschedulable": true}})"),
            "");

  // The real agent finds no GPU tool, so it withdraws the report.
  if (!std::filesystem::exists(binary_path("platoon-agent"))) return;
  const std::string absent = folder.path() + "/absent";
  const Process agent({binary_path("platoon-agent"), "--node=own", "--kubeconfig=" + kubeconfig,
                       "--pod-resources-socket=" + absent, "--nvidia-smi=" + absent,
                       "--amd-smi=" + absent, "--rocm-smi=" + absent});
  EXPECT_TRUE(agent.logs("removed platoon.sched/gpus-in-use")) << agent.errors();
}

}  // namespace
}  // namespace platoon::test
