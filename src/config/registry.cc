#include "config/registry.h"

#include <algorithm>
#include <map>

#include "config/health_reader.h"
#include "config/policy_reader.h"
#include "config/upstream_plugins.h"
#include "plugins/binpack/best_fit.h"
#include "plugins/binpack/binpack.h"
#include "plugins/binpack/least_fragmented.h"
#include "plugins/binpack/spare_gpus.h"
#include "plugins/devices/device_ledger.h"
#include "plugins/gang/gang.h"
#include "plugins/health/capacity_type.h"
#include "plugins/health/node_health.h"
#include "plugins/numa/topology_match.h"
#include "plugins/preemption/default_preemption.h"
#include "plugins/topology/topology.h"
#include "plugins/vendors/clouds.h"
#include "plugins/vendors/gpu_vendors.h"
#include "plugins/vendors/hyper_nodes.h"

namespace platoon {
namespace {

constexpr size_t kMostLevels = 16;

std::unique_ptr<Plugin> make_gang(const PluginSetup& setup) {
  const Duration timeout = setup.args["permitWaitingTimeSeconds"].seconds({});
  if (timeout > Duration::zero()) setup.profile.permit_timeout = timeout;
  Profile& profile = setup.profile;
  profile.reserve_after = setup.args["reserveAfterSeconds"].seconds(profile.reserve_after);
  for (const auto& [key, value] : {std::pair("repairTimeoutSeconds", &profile.repair_timeout),
                                   {"reservationLapseSeconds", &profile.reservation_lapse}}) {
    *value = setup.args[key].seconds(*value);
    if (*value == Duration::zero()) setup.args[key].refuse("must be above 0");
  }
  for (const char* key :
       {"podGroupBackoffSeconds", "podGroupRejectPercentage", "deniedPGExpirationTimeSeconds"}) {
    setup.args[key].has_no_effect(
        "a gang that does not fit holds nothing, and is tried again when room appears");
  }
  return std::make_unique<Gang>();
}

std::unique_ptr<Plugin> make_preemption(const PluginSetup& setup) {
  for (const char* key : {"minCandidateNodesPercentage", "minCandidateNodesAbsolute"})
    setup.args[key].has_no_effect("platoon considers all nodes");
  return std::make_unique<DefaultPreemption>(
      DefaultPreemption::Args{setup.args["minRuntimeSeconds"].seconds({}),
                              setup.args["victims"].one_of({"Own", "All"}) == 1});
}

// The queues are the engine's, so this only sets the policy.
std::unique_ptr<Plugin> make_queues(const PluginSetup& setup) {
  Policy unused;
  read_queues(setup.args, setup.enabled.elsewhere ? setup.options.policy : unused);
  if (setup.enabled.elsewhere) setup.options.has_queues = true;
  return nullptr;
}

// Health is the whole cluster's, so the last profile with arguments for it sets the policy.
std::unique_ptr<Plugin> make_node_health(const PluginSetup& setup) {
  HealthPolicy policy = read_health_policy(setup.args);
  if (!setup.enabled.elsewhere) return nullptr;
  if (setup.args || !setup.options.health) setup.options.health = std::move(policy);
  setup.profile.add(std::make_unique<RiskyFirst>(), kTieBreak, setup.enabled);
  return std::make_unique<HealthyFirst>();
}

// The limits are those of a ProvisioningRequest.
std::unique_ptr<Plugin> make_provisioning(const PluginSetup& setup) {
  constexpr size_t kMostParameters = 100;
  constexpr size_t kLongestParameter = 255;
  ProvisioningClass settings{setup.args["className"].text()};
  if (settings.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") !=
      std::string::npos)
    setup.args["className"].refuse("expected a name such as queued-provisioning.gke.io");
  for (const auto& [key, value] : setup.args["parameters"].members()) {
    settings.parameters[key] = value.text();
    if (value.text().size() > kLongestParameter) value.refuse("is longer than 255 characters");
  }
  if (settings.parameters.size() > kMostParameters)
    setup.args["parameters"].refuse("has more than 100 entries");
  if (settings.name.empty() && !settings.parameters.empty())
    setup.args["parameters"].refuse("needs a className");
  if (setup.enabled.elsewhere && !settings.name.empty())
    setup.options.provisioning = std::move(settings);
  return nullptr;
}

std::unique_ptr<Plugin> make_topology_match(const PluginSetup& setup) {
  setup.args["scoringStrategy"].has_no_effect("platoon only filters by NUMA nodes");
  for (const char* key : {"cache", "cacheResyncPeriodSeconds", "discardReservedNodes"})
    setup.args[key].has_no_effect("platoon always counts the binds that a report lacks");
  return std::make_unique<NodeResourceTopologyMatch>();
}

std::vector<BinPack::Point> read_curve(const Field& shape) {
  std::vector<BinPack::Point> curve;
  for (const Field& item : shape.items()) {
    const auto utilization = static_cast<int>(item["utilization"].integer(0, 0, 100));
    if (!curve.empty() && utilization <= curve.back().utilization) {
      item["utilization"].refuse("must be above that of the point before");
    }
    curve.push_back({utilization, static_cast<int>(item["score"].integer(0, 0, 10))});
  }
  if (curve.empty()) shape.refuse("needs at least one point");
  return curve;
}

std::unique_ptr<Plugin> make_binpack(const PluginSetup& setup) {
  setup.profile.ignored_resources = setup.args["ignoredResources"].texts();
  setup.profile.ignored_resource_groups = setup.args["ignoredResourceGroups"].texts();
  const Field strategy = setup.args["scoringStrategy"];
  const size_t type =
      strategy["type"].one_of({"MostAllocated", "LeastAllocated", "RequestedToCapacityRatio",
                               "LeastFragmented", "BestFit"});
  const Field ratio = strategy["requestedToCapacityRatio"];
  if (ratio && strategy["type"].text() != "RequestedToCapacityRatio")
    ratio.refuse("needs the type RequestedToCapacityRatio");
  if (strategy["type"].text() == "LeastFragmented") {
    strategy["resources"].has_no_effect("LeastFragmented weighs resources by the pods' own mix");
    return std::make_unique<LeastFragmented>(setup.options.shared<DeviceLedger>());
  }
  if (strategy["type"].text() == "BestFit") {
    strategy["resources"].has_no_effect("BestFit weighs cpu and GPUs equally");
    return std::make_unique<BestFit>();
  }

  BinPack::Args args{.strategy = static_cast<BinPack::Strategy>(type)};
  if (strategy && setup.name == "NodeResourcesFit") args.weights = {{"cpu", 1}, {"memory", 1}};

  const std::vector<Field> resources = strategy["resources"].items();
  if (!resources.empty()) args.weights.clear();
  for (const Field& item : resources) {
    const auto weight = static_cast<int>(item["weight"].integer(1, 0, 100));
    args.weights.push_back({item["name"].required_text(), std::max(weight, 1)});
  }
  if (args.strategy == BinPack::Strategy::kRequestedToCapacityRatio)
    args.curve = read_curve(ratio["shape"]);
  return std::make_unique<BinPack>(std::move(args));
}

std::unique_ptr<Plugin> make_topology(const PluginSetup& setup) {
  const Field field = setup.args["levels"];
  std::vector<std::string> levels = field.texts();
  if (levels.size() > kMostLevels) field.refuse("has more than 16 levels");
  for (const std::string& key : levels) {
    if (std::ranges::count(levels, key) > 1) field.refuse(quote_text(key) + " is there twice");
    if (key == "kubernetes.io/hostname" && key != levels.back()) {
      field.refuse("kubernetes.io/hostname can only be last: the widest level comes first");
    }
  }
  return std::make_unique<Topology>(Topology::Args{std::move(levels)});
}

}  // namespace

Registry::Registry() : kinds_(upstream_plugins()) {
  add({"Gang", make_gang, 1, true, "Coscheduling", true});
  add({"BinPack", make_binpack, 1, true, "NodeResourcesFit"});
  add({"SpareGpus", make_plain<SpareGpus>, SpareGpus::kDefaultWeight, true});
  add({"Topology", make_topology, Topology::kDefaultWeight, true, "", true});
  add({"NodeHealth", make_node_health, HealthyFirst::kDefaultWeight, true, "", true});
  add({"CapacityType", make_plain<CapacityType>, CapacityType::kDefaultWeight, true, "", true});
  add({"NodeResourceTopologyMatch", make_topology_match, 1, true, "", true});
  add({"DefaultPreemption", make_preemption, 1, true});
  add({"Queues", make_queues, 1, true, "CapacityScheduling", true});
  add({"Provisioning", make_provisioning, 1, true, "", true});
}

const PluginKind* Registry::find(std::string_view name) const {
  const auto found = std::ranges::find_if(kinds_, [&](const PluginKind& kind) {
    return kind.name == name || (!name.empty() && kind.alias == name);
  });
  return found == kinds_.end() ? nullptr : &*found;
}

void add_vendor_plugins(PluginSet& common) {
  common.add(std::make_unique<GpuVendors>());
  common.add(std::make_unique<Clouds>());
  common.add(std::make_unique<HyperNodes>());
}

std::string_view why_plugin_is_idle(std::string_view name) {
  for (const std::string_view known :
       {"SchedulingGates", "PrioritySort", "NodeName", "DefaultBinder"}) {
    if (name == known) return "platoon always does this itself";
  }
  for (const std::string_view known :
       {"GangScheduling", "EBSLimits", "GCEPDLimits", "AzureDiskLimits", "CinderLimits",
        "SelectorSpread", "NodeResourcesAllocatable", "TargetLoadPacking",
        "LoadVariationRiskBalancing", "LowRiskOverCommitment", "Peaks", "NetworkOverhead",
        "TopologicalSort", "PreemptionToleration", "QOSSort", "PodState", "SySched"}) {
    if (name == known) return "platoon does not have this plugin";
  }
  return "";
}

}  // namespace platoon
