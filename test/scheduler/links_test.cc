#include "cluster/world.h"
#include "support/matchers.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

Pod linked_pod(const std::string& name, int gpus, RequiredLink link = RequiredLink::kNvlink) {
  Pod pod = make_pod(name, gpus);
  pod.demand.required_link = link;
  return pod;
}

// With a pod "on-NODE" that holds `used`.
void add_machine(World& world, const std::string& name, const std::string& text,
                 const std::vector<int>& used) {
  std::string list;
  for (const int gpu : used) list += (list.empty() ? "" : ",") + std::to_string(gpu);
  world.add(with_links(make_node(name), text,
                       used.empty() ? "{}" : "{\"ml/on-" + name + "\": [" + list + "]}"));
  if (!used.empty()) world.add(bound_pod("on-" + name, name, static_cast<int>(used.size())));
}

TEST(Links, FourFreeGpusAreNotFourLinkedGpus) {
  for (const auto& [cell, link] :
       {std::pair("NV2", RequiredLink::kNvlink), {"PIX", RequiredLink::kPcieSwitch}}) {
    SCOPED_TRACE(cell);
    World world;
    add_machine(world, "n1", grouped_printout(4, cell), {0, 1, 4, 5});
    add_machine(world, "n2", grouped_printout(4, cell), {4, 5, 6});
    world.add(linked_pod("first", 4, link));
    world.run();
    EXPECT_EQ(world.node_of("first"), "n2");
    EXPECT_EQ(world.locality_of("first"), std::string("weakest link ") + cell);

    world.add(linked_pod("second", 4, link));
    EXPECT_EQ(world.run(), 0);
    EXPECT_THAT(world.message("second"), HasSubstr("largest free group has 2"));
    world.add(make_pod("easygoing", 4));
    world.run();
    EXPECT_EQ(world.node_of("easygoing"), "n1");
  }
}

TEST(Links, GoodLinksOutweighAFullerNode) {
  World world;
  add_machine(world, "n1", bridged_printout(), {0, 1, 2, 3, 4, 6});
  add_machine(world, "n2", bridged_printout(), {});
  world.add(make_pod("p", 2));
  world.run();
  EXPECT_EQ(world.node_of("p"), "n2");
}

TEST(Links, WhatIsNotKnownNeverCountsInANodesFavour) {
  const std::string text = grouped_printout(4, "NV2");
  for (const auto& [node, cause] :
       {std::pair(make_node("n1"), "links are unknown"),
        {with_links(make_node("n1"), text, ""), "do not report"},
        {with_links(make_node("n1"), text, R"({"ml/gone": [0], "ml/old": [1, 2]})"), "stale"},
        {with_links(make_node("n1"), text, "{}"), "not reported yet"}}) {
    World world;
    world.add(node);
    world.add({bound_pod("old", "n1", 2), bound_pod("small", "n1", 1), linked_pod("p", 4)});
    EXPECT_EQ(world.run(), 0);
    EXPECT_THAT(world.message("p"), HasSubstr(cause));

    world.add(with_links(make_node("n1"), text, R"({"ml/old": [1, 2], "ml/small": [0]})"));
    EXPECT_EQ(world.run(), 1);
  }
}

TEST(Links, ANewcomerMayNotSpoilAPromiseThatIsNotYetReported) {
  World world;
  add_machine(world, "n1", grouped_printout(4, "NV2"), {4, 5, 6});
  world.add({linked_pod("promised", 4), make_pod("small", 1)});
  EXPECT_EQ(world.run(), 1);
  EXPECT_THAT(world.message("small"), HasSubstr("yet to report"));
}

TEST(Links, WhereAllLinksAreEqualOneNumaNodeWins) {
  World world;
  add_machine(world, "n1", grouped_printout(8, "NV18"), {0, 1, 2, 4, 5, 6});
  add_machine(world, "n2", grouped_printout(8, "NV18"), {0, 1, 2, 3, 4, 5});
  world.add(make_pod("p", 2));
  world.run();
  EXPECT_EQ(world.node_of("p"), "n2");
}

}  // namespace
}  // namespace platoon::test
