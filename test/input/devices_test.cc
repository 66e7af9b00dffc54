// Resource claims, offline.
#include <nlohmann/json.hpp>

#include "codec/convert.h"
#include "input/simulated.h"
#include "support/dice.h"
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

  // One more node, whose GPUs d0, d1 and so on have these fields. Returns the slice's spec.
  Json& add_devices(const std::string& node, const std::vector<std::string>& fields) {
    add_node(node, static_cast<int>(fields.size()));
    Json& spec = objects[objects.size() - 2]["spec"];
    for (size_t i = 0; i < fields.size(); ++i)
      spec["devices"][i].update(Json::parse('{' + fields[i] + '}'));
    return spec;
  }

  void add_plain_pod(const std::string& name, const std::string& resource, int count) {
    add("Pod", name,
        R"("spec": {"containers": [{"resources": {"limits": {")" + resource +
            "\": " + std::to_string(count) + "}}}]}");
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

// The oracle is the sum by which the scheduler and the kubelet count any other resource.
TEST(ServedResources, InitContainersAddNoMoreDevicesThanThePodRequests) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    api::Pod message;
    std::map<std::string, int> asked;
    for (int i = 0, inits = dice.roll(0, 4), all = inits + dice.roll(1, 2); i < all; ++i) {
      api::PodSpec& spec = *message.mutable_spec();
      api::Container& container = i < inits ? *spec.add_init_containers() : *spec.add_containers();
      container.set_name(std::to_string(i));
      if (i < inits && dice.chance(40)) container.set_restart_policy("Always");
      api::QuantityEntry& request = *container.mutable_resources()->add_requests();
      request.set_key(std::string(kNvidiaGpu));
      asked[container.name()] = dice.pick({0, 1, 2, 4, 8});
      request.mutable_value()->set_text(std::to_string(asked[container.name()]));
    }
    const Pod pod = to_model(message).value;
    std::map<std::string, int64_t> devices;
    int64_t total = 0;
    for (const ExtendedRequest& one : pod.extended_requests) {
      devices[one.request] += one.count;
      total += one.count;
    }
    EXPECT_EQ(total, amount_of(pod.demand.requests, kNvidiaGpu));
    std::map<std::string, int64_t> given;
    for (const ExtendedRequest& one : pod.extended_requests)
      given[one.container] += devices[one.request];
    for (const auto& [container, count] : asked) EXPECT_GE(given[container], count) << container;
    // No sidecar that is running already lends its devices.
    for (const ExtendedRequest& one : pod.extended_requests) {
      for (const api::Container& init : message.spec().init_containers()) {
        EXPECT_FALSE(init.restart_policy() == "Always" && init.name() < one.container &&
                     one.request.starts_with("container-" + init.name()));
      }
    }
  }
}

TEST_F(DeviceWorld, AnInitContainerUsesTheGpusOfTheMainOne) {
  objects[0]["spec"]["extendedResourceName"] = "nvidia.com/gpu";
  add_node("n1", 2);
  const std::string container = R"([{"resources": {"limits": {"nvidia.com/gpu": 2}}}])";
  add("Pod", "p",
      R"("spec": {"containers": )" + container + R"(, "initContainers": )" + container + '}');
  run();
  EXPECT_EQ(got["p"], "n1 d0 d1");
}

TEST_F(DeviceWorld, EachClassServesAResourceOfItsOwnNameWhoseGpusCount) {
  add_node("n1", 4);
  add_plain_pod("p", "deviceclass.resource.kubernetes.io/gpu", 3);
  add_plain_pod("q", "deviceclass.resource.kubernetes.io/gpu", 3);
  add_plain_pod("r", "deviceclass.resource.kubernetes.io/none", 1);
  run();
  EXPECT_EQ(got["p"], "n1 d0 d1 d2");
  EXPECT_THAT(got["q"], HasSubstr("cannot allocate"));
  EXPECT_THAT(got["r"], HasSubstr("device class none does not exist"));
  EXPECT_EQ(result["after"]["gpusAllocated"], 3);
}

TEST_F(DeviceWorld, LinksFollowTheBusIdUnderEitherName) {
  for (const std::string name : {"pcieBusID", "resource.kubernetes.io/pciBusID"}) {
    objects.erase(objects.begin() + 2, objects.end());
    std::vector<std::string> fields;
    for (const char bus : std::string("13245678"))
      fields.push_back(R"("attributes": {")" + name + R"(": {"string": "0000:)" + bus + "7\"}}");
    add_devices("n1", fields);
    objects.back()["metadata"]["annotations"]["platoon.sched/gpu-topology"] = bridged_printout();
    add_gang("a", 1, gpus(2));
    run();
    EXPECT_EQ(got["a0"], "n1 d0 d2") << name;
  }
}

TEST_F(DeviceWorld, ARequiredLinkHoldsForServedGpusWhateverTheAgentSays) {
  objects[0]["spec"]["extendedResourceName"] = "nvidia.com/gpu";
  add_node("n1")["metadata"]["annotations"] = {
      {"platoon.sched/gpu-topology", bridged_printout()},
      {"platoon.sched/gpus-unhealthy", "[0,1,2,3,4,5,6,7]"}};
  for (const int count : {2, 3}) {
    add_plain_pod('p' + std::to_string(count), "nvidia.com/gpu", count);
    objects.back()["metadata"]["annotations"]["platoon.sched/required-link"] = "nvlink";
  }
  run();
  EXPECT_EQ(got["p2"], "n1 d0 d1");
  EXPECT_THAT(got["p3"], HasSubstr("cannot allocate"));
}

TEST_F(DeviceWorld, ListsMatchInACommonValueAndDifferInAll) {
  const auto numa = [](const std::string& value) {
    return R"("attributes": {"x.io/numa": {)" + value + "}}";
  };
  const std::vector<std::string> fields = {numa(R"("ints": [0, 1])"), numa(R"("ints": [1, 2])"),
                                           numa(R"("ints": [2, 0])"), numa(R"("int": 2)"),
                                           numa(R"("strings": ["2"])")};
  const auto selecting = [](const std::string& test) {
    return R"(, "selectors": [{"cel": {"expression": "device.attributes['x.io'].numa.)" + test +
           "\"}}]";
  };
  for (const auto& [wish, devices] : std::vector<std::pair<std::string, std::string>>{
           {gpus(3) + R"(, "constraints": [{"matchAttribute": "x.io/numa"}])", "n1 d1 d2 d3"},
           {gpus(3) + R"(, "constraints": [{"distinctAttribute": "x.io/numa"}])", "n1 d0 d3 d4"},
           {gpus(3, selecting("includes(2)")), "n1 d1 d2 d3"},
           {gpus(1, selecting("includes('2')")), "n1 d4"}}) {
    objects.erase(objects.begin() + 2, objects.end());
    add_devices("n1", fields);
    add_gang("a", 1, wish);
    run();
    EXPECT_EQ(got["a0"], devices) << wish;
  }
}

TEST_F(DeviceWorld, AConstraintSeesADerivedAttributeInPlaceOfTheDevicesOwn) {
  add_node("n1");
  const auto deriving = [](const std::string& expression) {
    return gpus(2, R"(, "derivedAttributes": [{"name": "resource.kubernetes.io/pcieRoot",
                   "expression": "device.attributes['gpu.nvidia.com'].)" +
                       expression + "\"}]") +
           R"(, "constraints": [{"matchAttribute": "resource.kubernetes.io/pcieRoot"}])";
  };
  add_gang("a", 1, deriving("index % 5"));
  add_gang("b", 1, deriving("colour"));
  run();
  EXPECT_EQ(got["a0"], "n1 d0 d5");
  EXPECT_THAT(got["b0"], HasSubstr("no such key"));
}

TEST_F(DeviceWorld, PartitionsInUseShareACompatibilityGroup) {
  std::vector<std::string> fields;
  for (const std::string groups : {R"("a", "b")", "", R"("b", "c")", R"("c", "a")", R"("b")"}) {
    fields.push_back(R"("consumesCounters": [{"counterSet": "s", "counters": {"n": {"value": 1}},
                        "compatibilityGroups": [)" +
                     groups + "]}]");
  }
  add_devices("n1", fields)["sharedCounters"] =
      Json::parse(R"([{"name": "s", "counters": {"n": {"value": 9}}}])");
  add_gang("a", 1, gpus(3), 1);
  add_gang("b", 1, gpus(1));
  run();
  EXPECT_EQ(got["a0"], "n1 d0 d2 d4");
  EXPECT_THAT(got["b0"], HasSubstr("cannot allocate"));
}

TEST_F(DeviceWorld, ADeviceThatIsReadyGoesBeforeOneToBeAttached) {
  add_devices("n1", {R"("bindingConditions": ["attached"])", ""});
  add_gang("a", 1, gpus(1));
  run();
  EXPECT_EQ(got["a0"], "n1 d1");
}

TEST_F(DeviceWorld, SkippedOperationsNeedAKubeletThatKnowsThem) {
  for (const char* node : {"n1", "n2"}) add_devices(node, {""})["skipNodeOperations"] = {"*"};
  objects.back()["status"]["declaredFeatures"] = {"DRAOptionalNodeOperations"};
  add_gang("a", 1, gpus(1));
  run();
  EXPECT_EQ(got["a0"], "n2 d0");
}

TEST_F(DeviceWorld, WhatPlatoonCannotHonourIsNamed) {
  add_devices("n1", {R"("nodeAllocatableResources": {"cpu": {"overhead": {"perPod": 1}}})",
                     R"("nodeAllocatableResourceMappings": {"cpu": {}})"});
  add_gang("a", 1, gpus(1));
  add_gang("b", 1, gpus(1, R"(, "allocationMode": "Some")"));
  run();
  EXPECT_THAT(got["a0"], HasSubstr("does not allocate devices with nodeAllocatableResources"));
  EXPECT_THAT(got["b0"], HasSubstr("does not know the allocationMode \"Some\""));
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
