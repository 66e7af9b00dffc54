// Where a job goes if some nodes are the only ones on which a guarantee can be met.
#include "scheduler/teams.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

constexpr const char* kModel = "nvidia.com/gpu.product";

// Racks a and b have two nodes each, and their name as model and pool.
World two_kinds_of_node(const std::string& queues) {
  World world(with_queues(queues));
  for (const std::string kind : {"a", "b"}) {
    for (const char number : {'1', '2'}) {
      const Node node = racked_node(kind + number, "block", kind);
      world.add(labelled(labelled(node, kModel, kind), "pool", kind));
    }
  }
  return world;
}

std::string owner_of_model(const std::string& model) {
  return "{name: owner, guaranteed: {nvidia.com/gpu@" + model + ": 16}}, ";
}

TEST(Steering, AJobKeepsOffTheModelOrPoolThatAnotherQueueIsGuaranteed) {
  for (const auto& [owned, other] : {std::pair<std::string, std::string>("a", "b"), {"b", "a"}}) {
    for (const std::string& owner :
         {owner_of_model(owned), team("owner", 16, "nodeSelector: {pool: " + owned + "}")}) {
      for (const auto& [members, gpus] : {std::pair(1, 1), {1, 8}, {2, 4}, {2, 8}}) {
        World world = two_kinds_of_node(owner + team("any", 16));
        world.add(queued("any", "job", members, gpus));
        world.run();
        EXPECT_THAT(world.domains_of("job", "pool"), ElementsAre(other))
            << owner << members << " x " << gpus;
      }
    }
  }
}

TEST(Steering, AJobTakesTheModelThatItsOwnQueueIsGuaranteed) {
  for (const std::string model : {"a", "b"}) {
    World world = two_kinds_of_node(owner_of_model(model));
    world.add(queued("owner", "job", 2, 8));
    world.run();
    EXPECT_THAT(world.domains_of("job", "pool"), ElementsAre(model));
  }
}

TEST(Steering, AJobStillBorrowsSuchNodesIfNoOthersHaveRoom) {
  World world = two_kinds_of_node(owner_of_model("a") + "{name: any}");
  world.add(queued("any", "job", 4, 8));
  EXPECT_EQ(world.run(), 4);
}

TEST(Steering, AGuaranteeThatIsInUseLeavesPackingAlone) {
  World world = two_kinds_of_node("{name: owner, guaranteed: {nvidia.com/gpu@b: 4}}, {name: any}");
  world.add(queued("owner", "first", 1, 4));
  world.run();
  world.add(queued("any", "second", 1, 4));
  world.run();
  EXPECT_EQ(world.node_of("second-0"), world.node_of("first-0"));
}

}  // namespace
}  // namespace platoon::test
