// What the search for devices costs, in its own counted steps, and what it says when they run out.
#include <fmt/format.h>
#include <malloc.h>

#include "cluster/world.h"
#include "plugins/devices/device_ledger.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

using Choice = DeviceWish::Choice;

class DeviceCost : public testing::Test {
 protected:
  DeviceCost() {
    for (const char* name : {"gpu", "nic"}) {
      world.add(ObjectChange::of(
          name, DeviceClass{.selectors = {fmt::format("device.driver.startsWith('{}')", name)}}));
    }
  }

  // No two devices have the same UUID, and no two nodes the same PCIe root.
  void add_slice(const std::string& node, const std::string& driver, int count) {
    DeviceSlice slice{.driver = driver, .pool = node};
    for (int i = 0; i < count; ++i) {
      slice.devices.push_back(
          {.name = fmt::format("d{}", i),
           .attributes = {{"x.io/uuid", {fmt::format("{}-{}-{}", driver, node, i)}},
                          {"x.io/root", {fmt::format("{}-{}", node, i)}}},
           .node = node});
    }
    world.add(ObjectChange::of(node + driver, std::move(slice)));
  }
  void add_nodes(int count, int nics = 0) {
    for (; count > 0; --count) {
      const std::string name = fmt::format("n{}", nodes++);
      add_slice(name, "gpu.nvidia.com", 8);
      add_slice(name, "nic.x.io", nics);
      world.add(make_node(name, 0));
    }
  }
  void add_pod(const std::string& name, DeviceWish wish) {
    world.add(ObjectChange::of("ml/" + name, DeviceClaim{.uid = name, .wish = std::move(wish)}));
    Pod pod = make_pod(name, 0);
    pod.device_claims = {{"c", name}};
    world.add(std::move(pod));
  }
  // Returns the steps.
  int64_t settle() {
    const int64_t before = ledger.inventory.steps;
    for (int i = 0; i < 4; ++i) world.run();
    return ledger.inventory.steps - before;
  }

  static DeviceWish gpu_where(const std::string& selector) {
    return {{{Choice{.name = "g", .device_class = "gpu", .selectors = {selector}}}}};
  }
  static DeviceWish pairs() {
    std::vector<std::vector<Choice>> requests;
    std::vector<DeviceConstraint> constraints;
    for (int i = 0; i < 8; ++i) {
      constraints.push_back({{fmt::format("g{}", i), fmt::format("n{}", i)}, "x.io/root"});
      requests.push_back({{.name = constraints.back().requests[0], .device_class = "gpu"}});
      requests.push_back({{.name = constraints.back().requests[1], .device_class = "nic"}});
    }
    return {requests, constraints};
  }
  // It costs 9 for each of length^3 turns.
  static std::string loops(int length) {
    return fmt::format("cel.bind(l, [{}], l.all(a, l.all(b, l.all(c, a + b + c >= 0))))",
                       fmt::join(std::vector<int>(length), ","));
  }

  int nodes = 0;
  SchedulerOptions options = unchecked(options_from());
  DeviceLedger& ledger = options.shared<DeviceLedger>();
  World world{std::move(options)};
};

TEST_F(DeviceCost, AMissingNicIsCountedAndEqualNodesAreSearchedOnce) {
  add_nodes(200, 7);
  add_pod("p", pairs());
  EXPECT_LT(settle(), 200 * 300);
  EXPECT_THAT(world.message("p"), HasSubstr("200 node(s) cannot allocate all claims"));

  // Nor does one slice's change have the other nodes asked again.
  add_slice("n77", "nic.x.io", 8);
  EXPECT_LT(settle(), 20'000);
  EXPECT_EQ(world.node_of("p"), "n77");
}

TEST_F(DeviceCost, ASelectorRunsOnceForDevicesThatAreEqualInWhatItReads) {
  add_nodes(50);
  add_pod("p", gpu_where(loops(30)));
  EXPECT_LT(settle(), 2 * 9 * 30 * 30 * 30);
  EXPECT_EQ(world.bound("p"), 1);
  add_pod("q", gpu_where("device.attributes['x.io'].uuid == 'gpu.nvidia.com-n42-3'"));
  settle();
  EXPECT_EQ(world.node_of("q"), "n42");
}

TEST_F(DeviceCost, ASelectorOverTheLimitStopsItsOwnPodOnly) {
  add_nodes(50);
  add_pod("p", gpu_where(loops(60)));
  add_pod("q", gpu_where("true"));
  EXPECT_LT(settle(), 1'200'000);
  EXPECT_THAT(world.message("p"), HasSubstr("the cost limit of 1000000 is exceeded"));
  EXPECT_EQ(world.bound("q"), 1);
}

// The devices are the edges of a graph with two odd parts, and the claim asks for a perfect
// matching. No count shows that there is none.
TEST_F(DeviceCost, ASearchThatRunsOutOfStepsSaysSo) {
  DeviceSlice slice{.driver = "nic.x.io", .pool = "n"};
  for (int64_t a = 0; a < 30; ++a) {
    for (int64_t b = a / 15 * 15; b < a; ++b) {
      const Device::Attribute ends{.list = std::vector<Device::Attribute::Value>{a, b}};
      slice.devices.push_back(
          {.name = fmt::format("d{}-{}", a, b), .attributes = {{"x.io/ends", ends}}, .node = "n"});
    }
  }
  world.add(ObjectChange::of("n", std::move(slice)));
  world.add(make_node("n", 0));
  const auto edges = [](int count) {
    return DeviceWish{{{Choice{.name = "e", .device_class = "nic", .count = count}}},
                      {{{}, "x.io/ends", true}}};
  };
  add_pod("p", edges(15));
  EXPECT_LT(settle(), 2 * WorkMeter::kStepsPerQuestion);
  EXPECT_THAT(world.message("p"), AllOf(HasSubstr("the search for devices gave up"),
                                        Not(HasSubstr("cannot allocate"))));
}

TEST_F(DeviceCost, EverNewSelectorsClassesAndClaimsLeaveMemoryFlat) {
  add_nodes(2);
  const auto live_through = [&](int from, int to) {
    for (int i = from; i < to; ++i) {
      const std::string name = fmt::format("class-{}", i);
      const std::string selector = fmt::format("device.driver != '{:0200}'", i);
      world.add(ObjectChange::of(name, DeviceClass{.selectors = {selector}}));
      add_pod("p", {{{Choice{"g", name, {selector + " && true"}, false, 9}}}});
      world.run();
      world.remove("p");
      world.add(ObjectChange{DeviceClaim::kKind, "ml/p"});
      world.add(ObjectChange{DeviceClass::kKind, name});
    }
    return static_cast<int64_t>(mallinfo2().uordblks);
  };
  const int64_t early = live_through(0, 1200);
  EXPECT_LT(live_through(1200, 3600) - early, 2 << 20);
}

}  // namespace
}  // namespace platoon::test
