// Resource claims, offline.
#include <nlohmann/json.hpp>

#include "input/simulated.h"
#include "support/matchers.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

class DeviceWorld : public testing::Test {
 protected:
  DeviceWorld() {
    for (const char* name : {"gpu", "nic"}) {
      const std::string test = "device.driver.startsWith('" + std::string(name) + "')";
      add("DeviceClass", name,
          R"("spec": {"selectors": [{"cel": {"expression": ")" + test + "\"}}]}");
    }
  }

  void add(const std::string& kind, const std::string& name, const std::string& rest) {
    Json object = Json::parse('{' + rest + '}');
    object["kind"] = kind;
    object["metadata"]["name"] = name;
    objects.push_back(object);
  }

  // Two devices share a PCIe root.
  void add_slice(const std::string& node, const std::string& driver, int count,
                 const std::string& more = "{}") {
    Json spec = {{"driver", driver}, {"nodeName", node}, {"pool", {{"name", node}}}};
    for (int i = 0; i < count; ++i) {
      spec["devices"].push_back(
          {{"name", 'd' + std::to_string(i)},
           {"attributes",
            {{"resource.kubernetes.io/pcieRoot", {{"int", i / 2}}}, {"index", {{"int", i}}}}}});
      spec["devices"].back().update(Json::parse(more));
    }
    add("ResourceSlice", node + driver, "\"spec\": " + spec.dump());
  }

  Json& add_node(const std::string& name, int gpus = 8, const std::string& more = "{}") {
    add_slice(name, "gpu.nvidia.com", gpus, more);
    add("Node", name, R"("status": {"allocatable": {"pods": 110}})");
    return objects.back();
  }

  // With a template of the same name.
  void add_gang(const std::string& name, int members, const std::string& devices,
                int priority = 0) {
    if (!devices.empty())
      add("ResourceClaimTemplate", name, R"("spec": {"spec": {"devices": {)" + devices + "}}}");
    for (int i = 0; i < members; ++i) {
      const Json claim = {
          {"name", "c"},
          {devices.empty() ? "resourceClaimName" : "resourceClaimTemplateName", name}};
      const Json pod = {{"metadata",
                         {{"labels", {{"platoon.sched/group", name}}},
                          {"annotations", {{"platoon.sched/min-members", members}}}}},
                        {"spec",
                         {{"priority", priority},
                          {"containers", Json::array({Json::object()})},
                          {"resourceClaims", Json::array({claim})}}}};
      add("Pod", name + std::to_string(i), pod.dump().substr(1, pod.dump().size() - 2));
    }
  }

  static std::string gpus(int count, const std::string& more = "") {
    return R"("requests": [{"name": "g", "exactly": {"deviceClassName": "gpu", "count": )" +
           std::to_string(count) + more + "}}]";
  }

  void run() {
    result = Json::parse(simulated(objects.dump()));
    for (Json& entry : result["placements"]) {
      std::string& text = got[entry["pod"].get<std::string>().substr(8)] = entry["node"];
      for (Json& device : entry["devices"]) text += ' ' + device["device"].get<std::string>();
    }
    for (Json& entry : result["pending"])
      got[entry["pod"].get<std::string>().substr(8)] = entry["message"];
  }

  Json objects = Json::array();
  Json result;
  std::map<std::string, std::string> got;
};

TEST_F(DeviceWorld, ClaimsAreAllOrNothingAndASharedOneCountsOnce) {
  add_node("n1");
  add_node("n2");
  add_gang("a", 3, gpus(8));
  add("ResourceClaim", "b", R"("spec": {"devices": {)" + gpus(1) + "}}");
  add_gang("b", 2, "");
  add_gang("c", 1, gpus(8));
  run();
  EXPECT_THAT(got["a0"],
              AllOf(StartsWith("0 of 3 pods fit"), HasSubstr("cannot allocate all claims")));
  EXPECT_EQ(got["b0"], "n1 d0");
  EXPECT_EQ(got["b1"], "n1 d0");
  EXPECT_THAT(got["c0"], StartsWith("n2 d0 d1"));
  EXPECT_EQ(result["after"]["gpusAllocated"], 9);
  EXPECT_EQ(result["after"]["gpus"], 16);
}

TEST_F(DeviceWorld, TakesTheBestLinkedGpusAndLeavesPairsWhole) {
  add_node("n1")["metadata"]["annotations"]["platoon.sched/gpu-topology"] = bridged_printout();
  add_gang(
      "a", 1,
      gpus(
          1,
          R"(, "selectors": [{"cel": {"expression": "device.attributes['gpu.nvidia.com'].index in [0, 5]"}}])"));
  add_gang("b", 1, gpus(2));
  add_gang("c", 1, gpus(1));
  run();
  EXPECT_EQ(got["a0"], "n1 d0");
  EXPECT_EQ(got["b0"], "n1 d2 d3");
  EXPECT_EQ(got["c0"], "n1 d1");
}

TEST_F(DeviceWorld, TakesANicOnTheGpusRootAndTheFirstAlternativeThatFits) {
  add_node("n1");
  add_slice("n1", "nic.example.com", 8);
  add_gang(
      "a", 1,
      R"("requests": [{"name": "n", "exactly": {"deviceClassName": "nic"}}, {"name": "g", "firstAvailable": [
      {"name": "many", "deviceClassName": "gpu", "count": 9},
      {"name": "one", "deviceClassName": "gpu", "selectors": [{"cel": {"expression": "device.attributes['gpu.nvidia.com'].index == 5"}}]}]}])");
  add_gang("b", 1,
           gpus(3) + R"(, "constraints": [{"matchAttribute": "resource.kubernetes.io/pcieRoot"}])");
  add_gang(
      "c", 1,
      gpus(2) + R"(, "constraints": [{"distinctAttribute": "resource.kubernetes.io/pcieRoot"}])");
  run();
  EXPECT_EQ(got["a0"], "n1 d5 d4");
  EXPECT_THAT(got["b0"], HasSubstr("cannot allocate"));
  EXPECT_EQ(got["c0"], "n1 d0 d2");
}

TEST_F(DeviceWorld, SharesFillOneGpuBeforeTheNextAndCountAsFractions) {
  add_node("n1", 2,
           R"({"allowMultipleAllocations": true, "capacity": {"memory": {"value": "80Gi"}}})");
  add_gang("a", 3, gpus(1, R"(, "capacity": {"requests": {"memory": "40Gi"}})"));
  add_gang("b", 1, gpus(1));
  run();
  EXPECT_THAT((std::multiset{got["a0"], got["a1"], got["a2"]}),
              ElementsAre("n1 d0", "n1 d0", "n1 d1"));
  EXPECT_THAT(got["b0"], HasSubstr("cannot allocate"));
  EXPECT_EQ(result["after"]["gpusAllocated"], 1.5);
}

TEST_F(DeviceWorld, ASelectorThatFailsIsNamed) {
  add_node("n1");
  add_gang(
      "a", 1,
      gpus(1, R"(, "selectors": [{"cel": {"expression": "device.attributes['x'].colour == 1"}}])"));
  add_gang("b", 1, gpus(1));
  run();
  EXPECT_THAT(got["a0"], AllOf(HasSubstr(".colour == 1"), HasSubstr("no such key")));
  EXPECT_EQ(got["b0"], "n1 d0");
}

TEST_F(DeviceWorld, AClassServesAnExtendedResourceFromTheSameGpus) {
  objects[0]["spec"]["extendedResourceName"] = "nvidia.com/gpu";
  add_node("n1", 4);
  add_gang("a", 1, gpus(1));
  for (const char* name : {"p", "q"})
    add("Pod", name,
        R"("spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": 2}}}]})");
  run();
  EXPECT_EQ(got["p"], "n1 d1 d2");
  EXPECT_THAT(got["q"], HasSubstr("cannot allocate"));
  EXPECT_EQ(result["after"]["utilization"], 0.75);
}

TEST_F(DeviceWorld, PreemptionFreesDevices) {
  add_node("n1", 1);
  add("ResourceClaim", "old", R"("status": {"reservedFor": [{"resource": "pods", "uid": "u"}],
      "allocation": {"devices": {"results": [{"driver": "gpu.nvidia.com", "pool": "n1", "device": "d0"}]}}})");
  add("Pod", "old",
      R"("metadata": {"uid": "u"}, "spec": {"schedulerName": "platoon", "nodeName": "n1", "containers": [{}], "resourceClaims": [{"name": "c", "resourceClaimName": "old"}]})");
  add_gang("a", 1, gpus(1), 10);
  run();
  EXPECT_EQ(result["before"]["gpusAllocated"], 1);
  EXPECT_THAT(result["preemptions"], SizeIs(1));
  EXPECT_EQ(got["a0"], "n1 d0");
}

}  // namespace
}  // namespace platoon::test
