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

ClaimGenerator::ClaimGenerator(LiveCluster& cluster, int seed)
    : cluster_(cluster), dice_(seed), has_shares_(seed % 3 == 1), has_counters_(seed % 3 == 2) {
  for (const std::string& driver : {kGpuDriver, kNicDriver}) {
    const Json spec = {{"selectors", selecting("device.driver == '" + driver + "'")}};
    cluster_.call("POST", kResources + "deviceclasses", object_with(driver, spec).dump());
  }
  for (int i = 1; i <= kNodes; ++i) {
    const std::string node = 'n' + std::to_string(i);
    cluster_.add_node(node, 0,
                      Json{{"metadata", {{"labels", {{"rack", dice_.pick({"a", "b"})}}}}}}.dump());
    add_pools(node);
  }
  Json fabric = pool_spec(kNicDriver, "fabric", 1, 1);
  fabric["nodeSelector"] = Json::parse(
      R"({"nodeSelectorTerms": [{"matchExpressions": [{"key": "rack", "operator": "In", "values": ["a"]}]}]})");
  add_slice("fabric", fabric, has_shares_ ? 1 : 2, true);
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
  for (int i = 0; i < slices; ++i) {
    Json spec = local(kGpuDriver, 2, slices);
    if (has_counters_)
      spec["sharedCounters"].push_back({{"name", "gpu"}, {"counters", counters(dice_.roll(3, 7))}});
    add_slice(node + "-gpus" + std::to_string(i), spec, has_shares_ ? 1 : dice_.roll(2, 6 / slices),
              true);
  }
  if (dice_.chance(80))
    add_slice(node + "-nics", local(kNicDriver, 1, 1), has_shares_ ? 1 : dice_.roll(1, 4), true);
}

void ClaimGenerator::add_slice(const std::string& name, Json spec, int devices, bool are_in_use) {
  for (int i = 0; i < devices; ++i)
    spec["devices"].push_back(
        device(name + '-' + std::to_string(i), spec.contains("sharedCounters")));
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
    choice["selectors"] = selecting(
        dice_.pick({"device.attributes['example.com'].model == 'H100'",
                    "device.attributes['example.com'].model.lowerAscii().matches('^a[0-9]+$')",
                    "device.attributes['example.com'].?numa.orValue(1) > 0",
                    "has(device.attributes['example.com'].numa) || device.driver.startsWith('nic')",
                    "device.attributes['example.com'].firmware.isGreaterThan(semver('1.9.5'))",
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

Json ClaimGenerator::add_claim(const std::string& name, bool is_alone) {
  const bool has_bond = !has_counters_ && dice_.chance(45);
  Json devices;
  for (int i = dice_.pick({1, 1, 2, 2, 3}); i > 0; --i) {
    Json request = {{"name", 'r' + std::to_string(i)}};
    if (dice_.chance(25)) {
      for (const char* alternative : {"first", "second"}) {
        request["firstAvailable"].push_back(choice(false));
        request["firstAvailable"].back()["name"] = alternative;
      }
    } else {
      request["exactly"] = choice(!has_bond && !has_counters_);
      if (is_alone && !has_counters_ && dice_.chance(10)) request["exactly"]["adminAccess"] = true;
    }
    devices["requests"].push_back(request);
  }
  if (has_bond) {
    Json bond = {{"matchAttribute", dice_.pick<std::string>({kRoot, "example.com/numa"})}};
    if (dice_.chance(30)) bond["requests"].push_back("r1");
    devices["constraints"].push_back(bond);
  }
  Json spec = {{"devices", devices}};
  cluster_.call("POST", claims_path(), object_with(name, spec).dump());
  return spec;
}

}  // namespace platoon::test
