#include "config/upstream_plugins.h"

#include <algorithm>

#include "codec/convert.h"
#include "codec/fill.h"
#include "plugins/binpack/balanced_allocation.h"
#include "plugins/devices/device_ledger.h"
#include "plugins/devices/dynamic_resources.h"
#include "plugins/interpod/affinity.h"
#include "plugins/interpod/census.h"
#include "plugins/interpod/spread.h"
#include "plugins/noderules/image_locality.h"
#include "plugins/noderules/node_rules.h"
#include "plugins/volumes/storage.h"
#include "plugins/volumes/volume_plugins.h"

namespace platoon {
namespace {

// A hundred times upstream's, so that a stated preference outweighs links and packing together.
constexpr int kTaintWeight = 300;
constexpr int kPreferenceWeight = 200;

template <class Message>
Message read_message(const Field& field) {
  Message message;
  if (const DocValue* value = field.raw()) {
    for (const FieldProblem& problem : fill_message(*value, message, /*strict=*/true))
      field.refuse(problem.text);
  }
  return message;
}

template <std::unique_ptr<Plugin> (*Make)(const Storage&)>
std::unique_ptr<Plugin> make_on_storage(const PluginSetup& setup) {
  return Make(setup.options.shared<Storage>());
}

std::unique_ptr<Plugin> make_node_affinity(const PluginSetup& setup) {
  const auto added = read_message<api::NodeAffinity>(setup.args["addedAffinity"]);
  return std::make_unique<NodeAffinity>(
      added.has_hard() ? std::optional(to_model(added.hard())) : std::nullopt,
      preferred_nodes_of(added));
}

std::unique_ptr<Plugin> make_volume_binding(const PluginSetup& setup) {
  setup.args["shape"].has_no_effect("storage capacity filters nodes, and does not score them");
  const Duration timeout = setup.args["bindTimeoutSeconds"].seconds({});
  return std::make_unique<VolumeBinding>(
      setup.options.shared<Storage>(),
      timeout > Duration::zero() ? std::optional(timeout) : std::nullopt);
}

std::unique_ptr<Plugin> make_spread(const PluginSetup& setup) {
  PodTopologySpread::Args args;
  const Field type = setup.args["defaultingType"];
  args.are_upstreams = type && type.one_of({"System", "List"}) == 0;
  for (const Field& item : setup.args["defaultConstraints"].items()) {
    const auto constraint = read_message<api::SpreadConstraint>(item);
    if (args.are_upstreams) item.refuse("needs the defaultingType List");
    if (constraint.max_skew() < 1 || constraint.topology_key().empty() ||
        constraint.has_label_selector()) {
      item.refuse("needs a maxSkew above 0 and a topologyKey, and takes no labelSelector");
    }
    args.defaults.push_back(to_model(constraint, {}));
  }
  if (args.are_upstreams) {
    args.defaults = {
        {.topology_key = std::string(kHostname), .max_skew = 3, .is_hard = false},
        {.topology_key = "topology.kubernetes.io/zone", .max_skew = 5, .is_hard = false}};
  }
  return std::make_unique<PodTopologySpread>(std::move(args), setup.options.shared<Census>());
}

std::unique_ptr<Plugin> make_pod_affinity(const PluginSetup& setup) {
  const InterPodAffinity::Args args{
      static_cast<int>(setup.args["hardPodAffinityWeight"].integer(1, 0, 100)),
      setup.args["ignorePreferredTermsOfExistingPods"].flag(false)};
  return std::make_unique<InterPodAffinity>(args, setup.options.shared<Census>());
}

std::unique_ptr<Plugin> make_dynamic_resources(const PluginSetup& setup) {
  setup.args["filterTimeout"].has_no_effect("the search for devices is limited by steps");
  setup.args["bindingTimeout"].has_no_effect("permitWaitingTimeSeconds limits the wait");
  DeviceLedger& ledger = setup.options.shared<DeviceLedger>();
  const Field field = setup.args["gpuDrivers"];
  std::vector<std::string> drivers = field ? field.texts() : Inventory().gpu_drivers;
  if (std::ranges::none_of(setup.options.profiles, &Profile::devices)) {
    ledger.inventory.gpu_drivers = std::move(drivers);
  } else if (drivers != ledger.inventory.gpu_drivers) {
    field.has_no_effect("those of the first profile with DynamicResources hold for all");
  }
  return std::make_unique<DynamicResources>(ledger);
}

std::unique_ptr<Plugin> make_balanced(const PluginSetup& setup) {
  std::vector<std::string> resources;
  for (const Field& item : setup.args["resources"].items()) {
    item["weight"].integer(1, 0, 1);
    resources.push_back(item["name"].required_text());
  }
  if (resources.empty()) resources = {"cpu", "memory"};
  return std::make_unique<BalancedAllocation>(std::move(resources));
}

}  // namespace

std::vector<PluginKind> upstream_plugins() {
  return {
      {"NodeUnschedulable", make_plain<NodeUnschedulable>, 1, true},
      {"TaintToleration", make_plain<TaintToleration>, kTaintWeight, true},
      {"NodeAffinity", make_node_affinity, kPreferenceWeight, true},
      {"NodeDeclaredFeatures", make_plain<NodeDeclaredFeatures>, 1, true},
      {"NodePorts", make_plain<NodePorts>, 1, true},
      {"VolumeRestrictions", make_on_storage<make_volume_restrictions>, 1, true},
      {"NodeVolumeLimits", make_on_storage<make_volume_limits>, 1, true},
      {"VolumeBinding", make_volume_binding, 1, true},
      {"VolumeZone", make_on_storage<make_volume_zone>, 1, true},
      {"PodTopologySpread", make_spread, kPreferenceWeight, true},
      {"InterPodAffinity", make_pod_affinity, kPreferenceWeight, true},
      {"DynamicResources", make_dynamic_resources, DynamicResources::kDefaultWeight, true},
      {"NodeResourcesBalancedAllocation", make_balanced, 1, false},
      {"ImageLocality", make_plain<ImageLocality>, kTieBreak, true},
  };
}

}  // namespace platoon
