#include "health/ailing_world.h"
#include "live/state/fault_history_format.h"
#include "support/dice.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

class PastFaults : public AilingWorld {
 protected:
  void run_job(const std::string& name, const std::string& node, PodPhase outcome) {
    Pod pod = make_pod(name + '-' + std::to_string(++runs_), 1);
    pod.controller = {"Job", name, name};
    pod.demand.node_selector = {{"kubernetes.io/hostname", node}};
    world.add(pod);
    world.pass(60);
    end(pod.name, outcome);
    world.run();
    world.remove(pod.name);
  }

 private:
  int runs_ = 0;
};

TEST_F(PastFaults, ALargeGangTakesTheSoundestNodesThatItsTopologyAllows) {
  for (int seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    world = World();
    add_racks(3, 6);
    for (int i = 0; i < 8; ++i) {
      fail_once(fmt::format("r{}n{}", dice.roll(0, 2), dice.roll(0, 5)));
      world.pass(dice.roll(0, 5) * kDay);
    }
    const bool needs_rack = seed % 2 == 0;
    const int members = needs_rack ? dice.roll(4, 6) : dice.roll(4, 16);
    const auto risk_of = [&](const std::string& name) {
      return world.scheduler().find_node(name)->node().health.risk;
    };
    std::map<std::string, std::vector<int>> domains;
    for (const auto& [name, one] : world.cluster().server().nodes())
      domains[needs_rack ? name.substr(0, 2) : ""].push_back(risk_of(name));
    int least = NodeHealth::kMostRisk;
    for (auto& [name, risks] : domains) {
      std::ranges::sort(risks);
      least = std::min(least, risks[members - 1]);
    }
    world.add(
        make_gang("g", members, 8,
                  needs_rack ? Labels{{std::string(marks::kRequiredTopology), kRack}} : Labels()));
    ASSERT_EQ(world.run(), members);
    for (const std::string& name : world.nodes_of("g"))
      EXPECT_LE(risk_of(name), least) << "seed " << seed;
  }
}

TEST_F(PastFaults, ANodeThatReturnsTakesSmallJobsFirstUntilItIsForgotten) {
  world.add_nodes(5);
  fail_once("n3");
  world.add(make_pod("small", 8));
  world.run();
  EXPECT_EQ(world.node_of("small"), "n3");
  EXPECT_EQ(health().on_probation, 1);
  world.remove("small");
  world.pass(200 * kDay);
  world.add(make_pod("later", 8));
  world.run();
  EXPECT_EQ(world.node_of("later"), "n1");
}

TEST_F(PastFaults, ANewEngineGoesOnFromTheStoredHistory) {
  world.add_nodes(5);
  sicken("n2");
  world.run();
  cure("n2");
  const Plan plan = world.decide();
  ASSERT_NE(plan.fault_history, nullptr);
  world.restart();
  world.apply(
      ObjectChange::of("", read_fault_history(write_fault_history(*plan.fault_history)).value()));
  world.add(make_gang("g", 4, 8));
  world.run();
  EXPECT_THAT(world.nodes_of("g"), ElementsAre("n1", "n3", "n4", "n5"));
}

TEST_F(PastFaults, PlannedWorkIsNoFault) {
  world.add_nodes(2);
  cordon("n1");
  take_down("n1");
  world.run();
  EXPECT_EQ(health().faults, 0);
  take_down("n2");
  world.run();
  EXPECT_EQ(health().faults, 1);
}

TEST_F(PastFaults, DifferentJobsThatKeepFailingBlameTheNodeButNeverExcludeIt) {
  world.add_nodes(1);
  for (int i = 0; i < 200; ++i)
    run_job('j' + std::to_string(i), "n1", i < 100 ? PodPhase::kSucceeded : PodPhase::kFailed);
  EXPECT_GT(world.notices(Notice::Kind::kNodeSuspected), 0);
  EXPECT_EQ(health().excluded, 0);
  world.add(make_gang("g", 1, 8));
  EXPECT_EQ(world.run(), 1);
  EXPECT_GT(world.scheduler().find_node("n1")->node().health.risk, 0);
}

TEST_F(PastFaults, OneJobThatCrashesEverywhereBlamesNoNode) {
  world.add_nodes(3);
  for (int i = 0; i < 60; ++i) run_job("bad", 'n' + std::to_string(i / 20 + 1), PodPhase::kFailed);
  EXPECT_EQ(health().faults, 0);
}

TEST_F(PastFaults, ChanceBlamesNoNode) {
  Dice dice(1);
  world.add_nodes(8);
  for (int i = 0; i < 1000; ++i) {
    run_job('j' + std::to_string(i), 'n' + std::to_string(dice.roll(1, 8)),
            dice.chance(25) ? PodPhase::kFailed : PodPhase::kSucceeded);
  }
  EXPECT_EQ(health().faults, 0);
}

TEST(StoredFaults, Version1OpensWhole) {
  const auto at = [](int64_t seconds) { return Time(std::chrono::seconds(seconds)); };
  const FaultHistory expected{
      {{"gpu-1", {1.75, at(1'750'000'000), at(1'750'003'600)}}, {"gpu-2", {1, at(1'750'100'000)}}}};
  EXPECT_EQ(read_fault_history(read_file(source_path("test/health/node-history-v1.json"))).value(),
            expected);
  EXPECT_EQ(read_fault_history(write_fault_history(expected)).value(), expected);
}

TEST(StoredFaults, DamagedOrNewerStateIsAnError) {
  for (const auto& [text, cause] :
       {std::pair(R"({"version": 1, "nod)", "not a JSON object"),
        {R"({"version": 2, "nodes": {}})", "version 2"},
        {R"({"version": 1})", "no map of nodes"},
        {R"({"version": 1, "nodes": {"a": 3}})", "\"a\" is damaged"},
        {R"({"version": 1, "nodes": {"a": {"faults": -1, "lastFault": 5}}})", "damaged"}})
    EXPECT_THAT(read_fault_history(text).error().message, HasSubstr(cause));
}

TEST(StoredFaults, TheLatestAreKeptWithinTheSize) {
  FaultHistory history;
  for (int i = 0; i < 20'000; ++i) {
    const Time at(std::chrono::seconds(1'750'000'000 + i));
    history.nodes["gpu-node-" + std::to_string(i)] = {123.456, at, at};
  }
  const std::string text = write_fault_history(history);
  EXPECT_LE(text.size(), size_t{512} << 10);
  EXPECT_TRUE(read_fault_history(text)->nodes.contains("gpu-node-19999"));
}

}  // namespace
}  // namespace platoon::test
