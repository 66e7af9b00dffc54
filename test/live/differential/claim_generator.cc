#include "live/differential/claim_generator.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

const std::string kResources = "/apis/resource.k8s.io/v1/";
const std::string kGpuDriver = "gpu.nvidia.com";
const std::string kNicDriver = "nic.example.com";
const std::string kRules = "/apis/resource.k8s.io/v1alpha3/devicetaintrules";
const std::string kRoot = "resource.kubernetes.io/pcieRoot";

Json object_with(const std::string& name, const Json& spec) {
  return {{"metadata", {{"name", name}}}, {"spec", spec}};
}

Json selecting(const std::string& expression) {
  return Json::array({{{"cel", {{"expression", expression}}}}});
}

Json pool_spec(const std::string& driver, const std::string& name, int generation, int slices) {
  return {{"driver", driver},
          {"pool", {{"name", name}, {"generation", generation}, {"resourceSliceCount", slices}}}};
}

Json counters(int count) { return {{"slices", {{"value", std::to_string(count)}}}}; }

}  // namespace

ClaimGenerator::ClaimGenerator(LiveCluster& cluster, int seed, bool has_gates)
    : cluster_(cluster),
      dice_(seed),
      has_gates_(has_gates),
      has_shares_(has_gates && seed % 3 == 1),
      has_counters_(has_gates && seed % 3 == 2) {
  for (const std::string& driver : {kGpuDriver, kNicDriver}) {
    Json spec = {{"selectors", selecting("device.driver == '" + driver + "'")}};
    if (driver == kGpuDriver) spec["extendedResourceName"] = "nvidia.com/gpu";
    cluster_.call("POST", kResources + "deviceclasses", object_with(driver, spec).dump());
  }
  for (int i = 1; i <= kNodes; ++i) {
    const std::string node = 'n' + std::to_string(i);
    Json patch = {{"metadata", {{"labels", {{"rack", dice_.pick({"a", "b"})}}}}}};
    // To kube-scheduler 1.34 even an amount of 0 means a device plugin.
    if (dice_.chance(25)) with_plugin_.insert(node);
    if (!has_plugin(node)) patch["status"]["capacity"]["nvidia.com/gpu"] = nullptr;
    cluster_.add_node(node, 2, patch.dump());
    add_pools(node);
  }
  Json fabric = pool_spec(kNicDriver, "fabric", 1, 1);
  fabric["nodeSelector"] = Json::parse(
      R"({"nodeSelectorTerms": [{"matchExpressions": [{"key": "rack", "operator": "In", "values": ["a"]}]}]})");
  add_slice("fabric", fabric, has_shares_ ? 1 : 2, true);
  if (dice_.chance(30)) {
    Json everywhere = pool_spec(kNicDriver, "everywhere", 1, 1);
    everywhere["allNodes"] = true;
    add_slice("everywhere", everywhere, 1, true);
  }
  if (!has_gates) return;
  Json scattered = pool_spec(kNicDriver, "scattered", 1, 1);
  scattered["perDeviceNodeSelection"] = true;
  add_slice("scattered", scattered, has_shares_ ? 1 : 3, true);
  const Json rule = {
      {"deviceSelector", {{"driver", kNicDriver}, {"pool", dice_.pick({"n1", "fabric"})}}},
      {"taint", {{"key", "worn"}, {"value", "x"}, {"effect", "NoSchedule"}}}};
  cluster_.call("POST", kRules, object_with("repair", rule).dump());
}

ClaimGenerator::~ClaimGenerator() {
  for (const std::string& path : {cluster_.pods_path() + "?gracePeriodSeconds=0", claims_path(),
                                  kRules, kResources + "resourceslices",
                                  kResources + "deviceclasses", std::string("/api/v1/nodes")}) {
    std::ignore = cluster_.plane().client().send({"DELETE", path});
  }
}

std::string ClaimGenerator::claims_path() const {
  return kResources + "namespaces/" + cluster_.ns() + "/resourceclaims";
}

void ClaimGenerator::add_pools(const std::string& node) {
  const auto local = [&](const std::string& driver, int generation, int slices) {
    Json spec = pool_spec(driver, node, generation, slices);
    spec["nodeName"] = node;
    return spec;
  };
  if (dice_.chance(30)) add_slice(node + "-stale", local(kGpuDriver, 1, 1), 6, false);
  const int slices = has_counters_ ? 1 : dice_.roll(1, has_shares_ ? 4 : 2);
  if (!has_counters_ && dice_.chance(8)) lacking_.insert(node);
  for (int i = 0; i < slices; ++i) {
    Json spec = local(kGpuDriver, 2, slices + (lacks_slice(node) ? 1 : 0));
    if (has_counters_)
      spec["sharedCounters"].push_back({{"name", "gpu"}, {"counters", counters(dice_.roll(3, 7))}});
    add_slice(node + "-gpus" + std::to_string(i), spec, has_shares_ ? 1 : dice_.roll(2, 6 / slices),
              true);
  }
  if (dice_.chance(80))
    add_slice(node + "-nics", local(kNicDriver, 1, 1), has_shares_ ? 1 : dice_.roll(1, 4), true);
}

void ClaimGenerator::add_slice(const std::string& name, Json spec, int devices, bool are_in_use) {
  for (int i = 0; i < devices; ++i) {
    spec["devices"].push_back(
        device(name + '-' + std::to_string(i), spec.contains("sharedCounters")));
    if (spec.contains("perDeviceNodeSelection"))
      spec["devices"].back()["nodeName"] = 'n' + std::to_string(dice_.roll(1, kNodes));
  }
  cluster_.call("POST", kResources + "resourceslices", object_with(name, spec).dump());
  for (const Json& one : spec["devices"]) {
    if (are_in_use && dice_.chance(20)) allocate(spec, one);
  }
}

Json ClaimGenerator::device(const std::string& name, bool has_counters) {
  Json device = {{"name", name}};
  Json& attributes = device["attributes"];
  attributes["example.com/model"]["string"] = dice_.pick({"A100", "H100", "H100"});
  attributes["example.com/firmware"]["version"] = dice_.pick({"1.9.0", "1.10.0", "2.0.0-rc.1"});
  if (dice_.chance(90)) attributes[kRoot]["string"] = dice_.pick({"pci0", "pci1"});
  if (dice_.chance(70)) attributes["example.com/numa"]["int"] = dice_.roll(0, 1);
  Json memory = {{"value", dice_.pick({"40Gi", "80Gi"})}};
  if (has_counters) {
    device["consumesCounters"].push_back(
        {{"counterSet", "gpu"}, {"counters", counters(dice_.roll(1, 3))}});
  } else if (has_shares_ && dice_.chance(70)) {
    device["allowMultipleAllocations"] = true;
    const Json policy = Json::parse(dice_.pick(
        {"null", R"({"default": "10Gi", "validValues": ["10Gi", "30Gi"]})",
         R"({"default": "8Gi", "validRange": {"min": "8Gi", "step": "8Gi", "max": "32Gi"}})"}));
    if (!policy.is_null()) memory["requestPolicy"] = policy;
  }
  device["capacity"]["example.com/memory"] = memory;
  if (has_gates_ && dice_.chance(10)) {
    device["bindingConditions"].push_back("Attached");
    device["bindingFailureConditions"].push_back("Failed");
  }
  if (!has_counters && dice_.chance(12))
    device["taints"].push_back({{"key", "worn"},
                                {"value", dice_.pick({"x", "y"})},
                                {"effect", dice_.pick({"NoSchedule", "NoExecute"})}});
  return device;
}

void ClaimGenerator::allocate(const Json& slice, const Json& device) {
  const std::string name = "in-use-" + std::to_string(++allocated_);
  Json spec;
  spec["devices"]["requests"].push_back(
      {{"name", "r"}, {"exactly", {{"deviceClassName", slice["driver"]}}}});
  cluster_.call("POST", claims_path(), object_with(name, spec).dump());
  Json result = {{"request", "r"},
                 {"driver", slice["driver"]},
                 {"pool", slice["pool"]["name"]},
                 {"device", device["name"]}};
  if (device.contains("allowMultipleAllocations")) {
    result["shareID"] = "00000000-0000-4000-8000-" + std::to_string(100'000'000'000 + allocated_);
    result["consumedCapacity"]["example.com/memory"] = dice_.pick({"16Gi", "32Gi"});
  }
  Json patch;
  patch["status"]["allocation"]["devices"]["results"].push_back(result);
  cluster_.call("PATCH", claims_path() + '/' + name + "/status", patch.dump());
}

Json ClaimGenerator::choice(bool may_take_all) {
  Json choice = {{"deviceClassName", dice_.pick({kGpuDriver, kGpuDriver, kNicDriver})}};
  if (has_shares_) {
    choice["count"] = 1;
  } else if (may_take_all && dice_.chance(20)) {
    choice["allocationMode"] = "All";
  } else {
    choice["count"] = dice_.pick({1, 1, 1, 2, 2, 3});
  }
  if (dice_.chance(40)) {
    choice["selectors"] = selecting(dice_.pick(
        {"device.attributes['example.com'].model == 'H100'",
         "device.attributes['example.com'].model.lowerAscii().matches('^a[0-9]+$')",
         "device.attributes['example.com'].?numa.orValue(1) > 0",
         "has(device.attributes['example.com'].numa) || device.driver.startsWith('nic')",
         "device.attributes['example.com'].firmware.isGreaterThan(semver('1.9.5'))",
         "[int(device.attributes['example.com'].?numa.orValue(2)), 1].max() == 1",
         "[int(device.attributes['example.com'].?numa.orValue(2)), 1].isSorted()",
         "[int(device.attributes['example.com'].?numa.orValue(1)), 1].sum() == [2, 3].min()",
         "device.capacity['example.com'].memory.compareTo(quantity('50G')) >= 0"}));
  }
  if (has_shares_ && dice_.chance(60))
    choice["capacity"]["requests"]["example.com/memory"] =
        dice_.pick({"5Gi", "20Gi", "33Gi", "60Gi"});
  if (dice_.chance(25)) {
    choice["tolerations"].push_back(Json::parse(
        dice_.pick({R"({"operator": "Exists"})", R"({"key": "worn", "value": "x"})",
                    R"({"key": "worn", "operator": "Exists", "effect": "NoSchedule"})"})));
  }
  return choice;
}

Json ClaimGenerator::limits(Leeway& leeway) {
  if (!has_gates_ || !dice_.chance(20)) return Json::object();
  const std::string name = dice_.pick<std::string>(
      {"nvidia.com/gpu", "deviceclass.resource.kubernetes.io/" + kNicDriver});
  leeway.may_refuse |= name.starts_with("deviceclass");
  return {{name, has_shares_ ? 1 : dice_.roll(1, 3)}};
}

Json ClaimGenerator::add_claim(const std::string& name, bool is_alone, Leeway& leeway) {
  const bool has_bond = dice_.chance(has_counters_ ? 20 : 45);
  leeway.may_accept |= has_bond && has_counters_;
  Json devices;
  for (int i = dice_.pick({1, 1, 2, 2, 3}); i > 0; --i) {
    Json request = {{"name", 'r' + std::to_string(i)}};
    if (dice_.chance(25)) {
      for (const char* alternative : {"first", "second"}) {
        request["firstAvailable"].push_back(choice(false));
        request["firstAvailable"].back()["name"] = alternative;
      }
    } else {
      request["exactly"] = choice(!has_counters_);
      leeway.may_accept |= has_bond && request["exactly"].contains("allocationMode");
      if (dice_.chance(10)) {
        request["exactly"]["adminAccess"] = true;
        leeway.may_accept |= !is_alone || has_counters_;
      }
    }
    devices["requests"].push_back(request);
  }
  if (has_bond) {
    const bool must_differ = has_shares_ && dice_.chance(30);
    leeway.may_refuse |= must_differ;
    Json bond = {{must_differ ? "distinctAttribute" : "matchAttribute",
                  dice_.pick<std::string>({kRoot, "example.com/numa"})}};
    if (dice_.chance(30)) bond["requests"].push_back("r1");
    devices["constraints"].push_back(bond);
  }
  Json spec = {{"devices", devices}};
  cluster_.call("POST", claims_path(), object_with(name, spec).dump());
  return spec;
}

}  // namespace platoon::test
