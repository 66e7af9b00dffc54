#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "live/agent/fake_kubelet.h"
#include "live/live_test.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

class Agent : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (!cluster) return;
    cluster->add_node("n1", 8, R"({"metadata": {"annotations": {"theirs": "stays"}}})");
    kubelet.emplace(socket(), cluster->ns());
    for (int i = 0; i < 8; ++i)
      all.push_back({"GPU-" + std::string(1, static_cast<char>('a' + i))});
    kubelet->set(all, {});
    folder.write("topo-m", cube_mesh_printout());
    folder.write("topo-mp", pcie_printout());
    number_gpus("abcdefgh");
    install("nvidia-smi");
  }

  std::string socket() const { return folder.path() + "/kubelet.sock"; }

  // A tool that prints the file that is named as its arguments, and hangs while "hang" exists.
  void install(const std::string& tool) const {
    chmod(folder
              .write(tool, "#!/bin/sh\ncd " + folder.path() +
                               "\n[ -e hang ] && sleep 600\nexec cat -- \"${1%%=*}$2\"\n")
              .c_str(),
          0755);
  }

  void number_gpus(const std::string& order) const {
    std::string rows;
    for (size_t i = 0; i < order.size(); ++i)
      rows += std::to_string(i) + ", GPU-" + order[i] + ", 00000000:3B:00.0\n";
    folder.write("--query-gpu--format=csv,noheader", rows);
  }

  void start(const std::vector<std::string>& flags = {}) {
    platoon = nullptr;
    std::vector<std::string> command = {binary_path("platoon-agent"),
                                        "--node=n1",
                                        "--kubeconfig=" + cluster->plane().kubeconfig(),
                                        "--pod-resources-socket=" + socket(),
                                        "--interval=0.02",
                                        "--tool-timeout=1"};
    for (const std::string tool : {"nvidia-smi", "amd-smi", "rocm-smi"})
      command.insert(command.end(), {"--" + tool, folder.path() + '/' + tool});
    command.insert(command.end(), flags.begin(), flags.end());
    platoon = std::make_unique<Process>(command);
  }

  Json metadata() { return Json::parse(cluster->call("GET", "/api/v1/nodes/n1"))["metadata"]; }

  [[nodiscard]] bool shows(const std::string& key, const Json& value) {
    return eventually([&] { return metadata()["annotations"]["platoon.sched/" + key] == value; });
  }

  [[nodiscard]] bool reports(const std::string& pod, const std::vector<int>& gpus) {
    return shows("gpus-in-use", Json{{cluster->ns() + '/' + pod, gpus}}.dump());
  }

  TempDir folder;
  std::optional<FakeKubelet> kubelet;
  FakeKubelet::Devices all;
};

TEST_F(Agent, PublishesLinksUseAndHealthOnlyOnChange) {
  start();
  ASSERT_TRUE(shows("gpus-in-use", "{}"));
  EXPECT_TRUE(shows("gpu-topology", cube_mesh_printout()));
  EXPECT_TRUE(shows("gpu-pcie-topology", pcie_printout()));

  all.pop_back();
  kubelet->set(all, {{"p", {{"GPU-c"}, {"GPU-a"}, {"mlx5_0", "rdma/hca"}}}, {"no-gpu", {}}});
  ASSERT_TRUE(reports("p", {0, 2}));
  EXPECT_TRUE(shows("gpus-unhealthy", "[7]"));

  const std::string log = platoon->errors();
  const int lists = kubelet->lists();
  ASSERT_TRUE(eventually([&] { return kubelet->lists() > lists + 80; }));
  EXPECT_THAT(platoon->errors().substr(log.size()), Not(HasSubstr("gpu-topology")));
  EXPECT_EQ(metadata()["annotations"]["theirs"], "stays");
  platoon->signal(SIGTERM);
  EXPECT_EQ(platoon->wait(), 0);
}

TEST_F(Agent, ItsReportLetsAPodWithARequiredLinkStart) {
  cluster->add_pod({"old", 4, R"({"spec": {"nodeName": "n1"}})"});
  cluster->add_pod(
      {"p", 4, R"({"metadata": {"annotations": {"platoon.sched/required-link": "nvlink"}}})"});
  const auto scheduler = cluster->start_platoon();
  ASSERT_TRUE(says("p", "links are unknown"));
  kubelet->set(all, {{"old", {all.begin(), all.begin() + 4}}});
  start();
  EXPECT_TRUE(binds("p", 1));
}

// Under a DRA driver the kubelet lists no GPU, however many are healthy or in use.
TEST_F(Agent, ReportsAStrictNumaPolicyAndTakesItBack) {
  const auto start_with = [&](const std::string& settings) {
    start({"--kubelet-config",
           folder.write("config.yaml", "kind: KubeletConfiguration\n" + settings)});
  };
  start_with("topologyManagerPolicy: restricted\ntopologyManagerScope: pod");
  EXPECT_TRUE(shows("gpu-numa-policy", "restricted,pod"));
  start_with("topologyManagerPolicy: best-effort");
  EXPECT_TRUE(shows("gpu-numa-policy", nullptr));
}

TEST_F(Agent, SaysNothingOfUseAndHealthWithoutADevicePlugin) {
  kubelet->set({all.begin(), all.end() - 1}, {});
  start();
  ASSERT_TRUE(shows("gpus-unhealthy", "[7]"));
  kubelet->set({{"mlx5_0", "rdma/hca"}}, {{"claims-gpus", {}}});
  EXPECT_TRUE(shows("gpus-unhealthy", nullptr));
  EXPECT_TRUE(shows("gpus-in-use", nullptr));
  EXPECT_TRUE(shows("gpu-topology", cube_mesh_printout()));
}

TEST_F(Agent, TakesItsReportBackWhileTheKubeletIsGone) {
  start();
  ASSERT_TRUE(shows("gpus-in-use", "{}"));
  kubelet.reset();
  EXPECT_TRUE(shows("gpus-in-use", nullptr));
  kubelet.emplace(socket(), cluster->ns());
  kubelet->set(all, {{"p", {{"GPU-b"}}}});
  EXPECT_TRUE(reports("p", {1}));
}

TEST_F(Agent, FollowsIndexesThatChangeAtAReboot) {
  kubelet->set(all, {{"p", {{"GPU-a"}}}});
  start();
  ASSERT_TRUE(reports("p", {0}));
  number_gpus("hgfedcba");
  start();
  EXPECT_TRUE(reports("p", {7}));
}

TEST_F(Agent, OutlastsAMissingAndAHungTool) {
  std::remove((folder.path() + "/nvidia-smi").c_str());
  start();
  ASSERT_TRUE(platoon->logs("nvidia-smi"));
  const std::string hang = folder.write("hang", "");
  install("nvidia-smi");
  ASSERT_TRUE(platoon->logs("did not finish within"));
  std::remove(hang.c_str());
  EXPECT_TRUE(shows("gpus-in-use", "{}"));
}

TEST_F(Agent, MapsSlicesAndReplicasToTheirGpusAndGuessesNoOtherId) {
  folder.write("-L",
               "GPU 0: A100 (UUID: GPU-a)\nGPU 1: A100 (UUID: GPU-b)\n  MIG 1g.5gb  Device  0: "
               "(UUID: MIG-x)\n");
  kubelet->set(all, {{"p",
                      {{"MIG-x", "nvidia.com/mig-1g.5gb"},
                       {"MIG-GPU-c/1/0"},
                       {"GPU-d::3", "nvidia.com/gpu.shared"},
                       {"5"}}}});
  start();
  ASSERT_TRUE(reports("p", {1, 2, 3, 5}));
  kubelet->set(all, {{"p", {{"GPU-stranger"}}}});
  EXPECT_TRUE(shows("gpus-in-use", nullptr));
}

TEST_F(Agent, ReadsAmdsTools) {
  const auto samples = sample_path("topo");
  if (!samples) GTEST_SKIP() << kNoSamples;
  std::remove((folder.path() + "/nvidia-smi").c_str());
  const FakeKubelet::Devices devices = {{"0000:38:00.0", "amd.com/gpu"}};
  kubelet->set(devices, {{"p", devices}});
  install("rocm-smi");
  folder.write("--showtopo", read_file(*samples + "/rocm-smi-mi300a-4gpu.txt"));
  folder.write("--showbus", "=== PCI Bus ID ===\nGPU[1]\t\t: PCI Bus: 0000:38:00.0\n");
  start();
  EXPECT_TRUE(reports("p", {1}));

  install("amd-smi");
  folder.write("topology", read_file(*samples + "/amd-smi-8gpu-xgmi.txt"));
  start();
  EXPECT_TRUE(reports("p", {2}));
}

}  // namespace
}  // namespace platoon::test
