#include "sim/virtual_cluster.h"

#include "cluster/objects.h"
#include "support/matchers.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

Time at_second(int seconds) { return Time(std::chrono::seconds(seconds)); }

TEST(VirtualCluster, PlaysEventsByTimeThenRankAndDoesNotStopForCancelledOnes) {
  VirtualCluster cluster(options_from(), {});
  std::string played;
  cluster.schedule({.time = at_second(9), .play = [&] { played += 'd'; }});
  cluster.schedule({.time = at_second(5), .play = [&] { played += 'b'; }, .rank = 1});
  cluster.schedule({.time = at_second(5), .play = [&] { played += 'c'; }, .rank = 1});
  cluster.schedule({.time = at_second(5), .play = [&] { played += 'a'; }});
  cluster.schedule({at_second(2), [&] { played += 'x'; }, [] { return true; }});
  cluster.cycle();
  ASSERT_TRUE(cluster.advance());
  EXPECT_EQ(cluster.now(), at_second(5));
  EXPECT_EQ(played, "abc");
  EXPECT_FALSE(cluster.advance(at_second(8)));
  EXPECT_TRUE(cluster.advance());
  EXPECT_EQ(played, "abcd");
  EXPECT_FALSE(cluster.advance());
}

TEST(VirtualCluster, ANodeReportsTheGpusOfThePreemptorInPlaceOfItsVictims) {
  VirtualCluster cluster(options_from(), {});
  const auto holders_after = [&](Pod pod) {
    cluster.apply(std::move(pod));
    do cluster.cycle();
    while (!cluster.is_settled());
    return cluster.scheduler().find_node("n1")->node().gpus.in_use.value();
  };
  cluster.apply(with_links(make_node("n1"), cube_mesh_printout()));
  EXPECT_THAT(holders_after(make_pod("low", 8)), ElementsAre(testing::Pair("ml/low", 0xffU)));
  Pod high = make_pod("high", 8);
  high.priority = 1;
  EXPECT_THAT(holders_after(high), ElementsAre(testing::Pair("ml/high", 0xffU)));
}

TEST(ApiServer, RefusesWritesThatAreLateOrRepeated) {
  int changes = 0;
  ApiServer server([&](const Event&) { ++changes; });
  const Bind bind{{.uid = "p"}, "n1"};
  EXPECT_EQ(server.bind(bind, Time()), ApiServer::kNotFound);
  server.apply(make_pod("p", 1));
  EXPECT_EQ(server.bind(bind, Time()), ApiServer::kOk);
  EXPECT_EQ(server.bind(bind, Time()), ApiServer::kConflict);
  for (const int second : {0, 10}) server.evict("p", std::chrono::seconds(30), at_second(second));
  EXPECT_EQ(server.find_pod("p")->leaves_by, at_second(30));

  server.put_claim("ml/c", {});
  const auto version = [&] { return server.find<DeviceClaim>("ml/c")->version; };
  ClaimWrite write = ClaimWrite::to("ml/c", version(), ClaimWrite::Step::kSetStatus);
  write.allocation = DeviceAllocation();
  EXPECT_EQ(server.write(write), ApiServer::kOk);
  EXPECT_EQ(server.write(write), ApiServer::kConflict);
  write.version = version();
  EXPECT_EQ(server.write(write), ApiServer::kInvalid);
  EXPECT_EQ(changes, 5);
}

}  // namespace
}  // namespace platoon::test
