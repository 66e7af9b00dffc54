#include "harness/process.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

struct Ended {
  int status;
  std::string output;
  std::string errors;
};

Ended run(std::vector<std::string> arguments, const std::string& program = "platoon") {
  arguments.insert(arguments.begin(), binary_path(program));
  Process process(arguments, {"KUBECONFIG=", "HOME=/nonexistent", "KUBERNETES_SERVICE_HOST="});
  return {process.wait().value(), process.output(), process.errors()};
}

TEST(Cli, SimulatePrintsTheSameJsonOnEveryRun) {
  const std::vector<std::string> command = {"simulate", source_path("examples/demo/packing"), "-o",
                                            "json"};
  const Ended ended = run(command);
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.errors, "");
  EXPECT_THAT(ended.output,
              AllOf(HasSubstr("\"fragmentation\": 0.25,"), HasSubstr("\"freeNodes\": 14")));
  EXPECT_EQ(run(command).output, ended.output);
}

TEST(Cli, PendingPodsAreAResult) {
  const Ended ended =
      run({"simulate", source_path("examples/demo/deadlock"), "--timing", "-o", "json"});
  EXPECT_EQ(ended.status, 0);
  EXPECT_THAT(ended.output, AllOf(HasSubstr("2 of 8 pods fit"), HasSubstr("\"decide\"")));
}

TEST(Cli, TheExampleJobRuns) {
  const Ended ended = run({"simulate", source_path("examples/demo/packing/nodes.yaml"),
                           source_path("examples/job.yaml"), "-o", "json"});
  EXPECT_THAT(ended.output,
              AllOf(HasSubstr("\"gpusAllocated\": 32"), HasSubstr("\"pending\": []")));
}

TEST(Cli, BadInputAndUsageExitWithTwoAndPrintNoResult) {
  const TempDir folder;
  const std::string racing =
      folder.write("racing.yaml",
                   "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, "
                   "profiles: [{schedulerName: default-scheduler}]}");
  for (const auto& [arguments, cause] : std::map<std::vector<std::string>, std::string>{
           {{}, "Usage"},
           {{"simulat"}, "simulat"},
           {{"simulate"}, "FILE"},
           {{"simulate", "absent.yaml"}, "absent.yaml"},
           {{"simulate", racing, "-o", "xml"}, "xml"},
           {{"simulate", racing, "--now", "noon"}, "noon"},
           {{"config", "check", folder.write("bad.yaml", "kind: [")}, "bad.yaml:"},
           {{"run"}, "kubeconfig"},
           {{"run", "--config", racing}, "--allow-default-scheduler"}}) {
    const Ended ended = run(arguments);
    EXPECT_EQ(ended.status, 2) << cause;
    EXPECT_EQ(ended.output, "");
    EXPECT_THAT(ended.errors, HasSubstr(cause));
  }
}

TEST(Cli, TheDefaultConfigurationPassesItsOwnCheck) {
  const TempDir folder;
  const Ended ended =
      run({"config", "check", folder.write("config.yaml", run({"config", "default"}).output)});
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.errors, "");
}

TEST(Cli, AnOutsidersPluginIsConfiguredLikeTheOthers) {
  const std::vector<std::string> plain = {"simulate", source_path("examples/demo/packing"), "-o",
                                          "json"};
  std::vector<std::string> configured = plain;
  configured.push_back("--config=" + source_path("examples/plugin/config.yaml"));
  EXPECT_THAT(run(plain, "platoon-with-plugin").output, HasSubstr("\"freeNodes\": 14"));
  EXPECT_THAT(run(configured, "platoon-with-plugin").output, HasSubstr("\"freeNodes\": 12"));
  EXPECT_THAT(run(configured).errors, HasSubstr("unknown plugin \"GpuPodLimit\""));
}

}  // namespace
}  // namespace platoon::test
