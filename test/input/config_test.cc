#include "config/config.h"

#include "cluster/world.h"
#include "support/matchers.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

Result<Config> parse(const std::string& body) {
  return parse_config(
      "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n" + body);
}

TEST(Config, FilesWrittenForOtherSchedulersLoad) {
  const auto folder = sample_path("manifests");
  if (!folder) GTEST_SKIP() << kNoSamples;
  for (const char* name : {"capacityscheduling", "coscheduling", "mostallocated-configmap"}) {
    const Result<Config> config = load_config(*folder + "/config-" + name + ".yaml");
    ASSERT_TRUE(config) << config.error().message;
    EXPECT_NE(config->scheduler.profiles.at(0).groups, nullptr) << name;
  }
}

TEST(Config, TheDefaultsLoadWithoutAWarning) {
  const Config config = load_config("").value();
  EXPECT_THAT(config.warnings, IsEmpty());
  EXPECT_EQ(config.scheduler.profiles.at(0).scheduler_name, "platoon");
  EXPECT_EQ(config.leader_election.name, "platoon");
}

TEST(Config, AnErrorNamesItsLineAndCause) {
  for (const auto& [body, cause] : std::map<std::string, std::string>{
           {"profils: []", "profils"},
           {"profiles: [{plugins: {score: {enabled: [{name: Magic}]}}}]",
            "unknown plugin \"Magic\""},
           {"profiles: [{pluginConfig: [{name: Gang, args: {timeout: 3}}]}]", "timeout"},
           {"profiles: [{pluginConfig: [{name: BinPack, args: {scoringStrategy: {type: Most}}}]}]",
            "MostAllocated"},
           {"profiles: [{schedulerName: a}, {schedulerName: a}]", "another profile"},
           {"leaderElection: {leaseDuration: 5s}", "renewDeadline"},
           {"clientConnection: {qps: fast}", "qps"}}) {
    const Result<Config> config = parse(body);
    ASSERT_FALSE(config) << body;
    EXPECT_THAT(config.error().message, AllOf(StartsWith("config:3:"), HasSubstr(cause)));
  }
}

TEST(Config, AnUpstreamSettingWithoutEffectIsAWarning) {
  EXPECT_THAT(parse("percentageOfNodesToScore: 5").value().warnings,
              ElementsAre(HasSubstr("no effect")));
}

TEST(Config, QueuesSetsThePolicyOnlyWhereItIsEnabled) {
  const std::string args = "pluginConfig: [{name: Queues, args: {queues: [{name: a}]}}]";
  const SchedulerOptions on = options_from("profiles: [{" + args + "}]");
  EXPECT_TRUE(on.has_queues);
  EXPECT_THAT(on.policy.queues, SizeIs(1));
  const SchedulerOptions off = options_from(
      "profiles: [{plugins: {multiPoint: {disabled: [{name: Queues}]}}, " + args + "}]");
  EXPECT_FALSE(off.has_queues);
  EXPECT_THAT(off.policy.queues, IsEmpty());
}

TEST(Config, OtherGpuDriversInALaterProfileAreAWarning) {
  const std::string own = "pluginConfig: [{name: DynamicResources, args: {gpuDrivers: [x.io]}}]";
  const std::string second = "}, {schedulerName: b, " + own + "}]";
  EXPECT_THAT(parse("profiles: [{schedulerName: a" + second).value().warnings,
              ElementsAre(HasSubstr("the first profile")));
  EXPECT_THAT(parse("profiles: [{schedulerName: a, " + own + second).value().warnings, IsEmpty());
}

TEST(Config, EachProfileHasItsOwnStrategy) {
  World world(R"(profiles:
  - schedulerName: platoon
  - schedulerName: spread
    pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: LeastAllocated}}}])");
  world.add_nodes(2);
  world.add(bound_pod("old", "n1", 4, 32));
  Pod spread = make_pod("spread", 1, 1);
  spread.scheduler_name = "spread";
  world.add({spread, make_pod("packed", 1, 1)});
  world.run();
  EXPECT_EQ(world.node_of("spread"), "n2");
  EXPECT_EQ(world.node_of("packed"), "n1");
}

TEST(Config, UpstreamsNamesSwitchPluginsOff) {
  World world("profiles: [{plugins: {multiPoint: {disabled: [{name: Coscheduling}]}}}]");
  world.add_nodes(1);
  world.add(make_gang("g", 2, 8));
  EXPECT_EQ(world.run(), 1);
}

}  // namespace
}  // namespace platoon::test
