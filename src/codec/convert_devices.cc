#include "codec/convert_devices.h"

#include <fmt/format.h>

#include <algorithm>

#include "codec/requests.h"
#include "model/text.h"

namespace platoon {
namespace {

using Slice = api::ResourceSlice;
using WishSpec = api::DeviceClaimSpec;

Millis millis_of(const api::Quantity& quantity) {
  return parse_quantity(quantity.text()).value_or(0);
}

std::vector<std::string> strings_of(const Repeated<std::string>& texts) {
  return {texts.begin(), texts.end()};
}

Capacities capacities_of(const Repeated<api::QuantityEntry>& entries) {
  const Quantities quantities = to_quantities(entries);
  return {quantities.begin(), quantities.end()};
}

std::vector<std::string> expressions_of(const Repeated<api::DeviceSelector>& selectors) {
  std::vector<std::string> expressions;
  for (const api::DeviceSelector& selector : selectors)
    expressions.push_back(selector.cel().expression());
  return expressions;
}

std::vector<DeviceConfig> config_of(const Repeated<api::DeviceConfig>& all, bool is_from_class) {
  std::vector<DeviceConfig> config;
  for (const api::DeviceConfig& one : all)
    config.push_back({strings_of(one.requests()), one.opaque().text(), is_from_class});
  return config;
}

Capacities counters_of(const Repeated<Slice::Counters>& sets) {
  Capacities counters;
  for (const Slice::Counters& set : sets) {
    for (const auto& entry : set.counters())
      counters[set.name() + set.counter_set() + '/' + entry.key()] +=
          millis_of(entry.value().value());
  }
  return counters;
}

Device::Capacity capacity_of(const Slice::Capacity& capacity) {
  const Slice::Policy& policy = capacity.request_policy();
  const Slice::Range& range = policy.valid_range();
  Device::Capacity result{millis_of(capacity.value()),
                          parse_quantity(policy.fallback().text()),
                          {},
                          parse_quantity(range.min().text()),
                          parse_quantity(range.max().text()),
                          parse_quantity(range.step().text())};
  std::ranges::transform(policy.valid_values(), std::back_inserter(result.valid_values), millis_of);
  return result;
}

Device::Attribute attribute_of(const Slice::Attribute& from) {
  Device::Attribute to{from.has_version() ? from.version() : from.text(),
                       from.has_version() || !from.versions().empty()};
  if (from.has_number()) to.value = from.number();
  if (from.has_flag()) to.value = from.flag();
  const auto read_list = [&](const auto& items) {
    if (!items.empty()) to.list.emplace(items.begin(), items.end());
  };
  read_list(from.ints());
  read_list(from.bools());
  read_list(from.strings());
  read_list(from.versions());
  return to;
}

Device device_of(const Slice::Device& device, const Slice::Spec& spec) {
  Device result{.name = device.name(),
                .counters = counters_of(device.consumes_counters()),
                .node = spec.node_name().empty() ? device.node_name() : spec.node_name(),
                .is_shareable = device.allow_multiple_allocations(),
                .binds_to_node = device.binds_to_node(),
                .takes_node_resources = !device.node_allocatable_resources().empty() ||
                                        !device.node_allocatable_resource_mappings().empty(),
                .skipped_operations = strings_of(spec.skip_node_operations()),
                .binding_conditions = strings_of(device.binding_conditions()),
                .failure_conditions = strings_of(device.binding_failure_conditions())};
  if (spec.has_node_selector() || device.has_node_selector()) {
    result.nodes =
        to_model(spec.has_node_selector() ? spec.node_selector() : device.node_selector());
  } else if (result.node.empty() && !spec.all_nodes() && !device.all_nodes()) {
    result.nodes.emplace();  // A way to select nodes that is not known here selects none.
  }
  std::map<std::string, Device::Attribute> attributes;
  for (const Slice::AttributeEntry& entry : device.attributes()) {
    const bool is_bare = entry.key().find('/') == std::string::npos;
    attributes[is_bare ? spec.driver() + '/' + entry.key() : entry.key()] =
        attribute_of(entry.value());
  }
  result.attributes = attributes;
  std::map<std::string, std::vector<std::string>> groups_by_set;
  for (const Slice::Counters& set : device.consumes_counters()) {
    std::vector<std::string>& groups = groups_by_set[set.counter_set()];
    groups = strings_of(set.compatibility_groups());
    if (groups.empty()) groups.emplace_back();
  }
  result.compatibility_groups = std::move(groups_by_set);
  std::map<std::string, Device::Capacity> capacity;
  for (const Slice::CapacityEntry& entry : device.capacity())
    capacity[entry.key()] = capacity_of(entry.value());
  result.capacity = std::move(capacity);
  for (const api::Node::Taint& taint : device.taints())
    result.taints.push_back({taint.key(), taint.value(), taint.effect()});
  return result;
}

DeviceWish::Choice choice_of(const WishSpec::Choice& choice, const std::string& name) {
  DeviceWish::Choice result{name,
                            choice.device_class_name(),
                            expressions_of(choice.selectors()),
                            choice.allocation_mode() == "All",
                            std::max<int64_t>(choice.count(), 1),
                            choice.admin_access(),
                            {},
                            capacities_of(choice.capacity().requests())};
  if (!result.takes_all && choice.allocation_mode() != "ExactCount")
    result.unknown_mode = choice.allocation_mode();
  for (const WishSpec::Derived& attribute : choice.derived_attributes())
    result.derived[attribute.name()] = attribute.expression();
  for (const WishSpec::Toleration& t : choice.tolerations()) {
    result.tolerations.push_back(
        {{t.key(), t.op(), t.value(), t.effect()},
         t.has_toleration_seconds() ? std::optional(t.toleration_seconds()) : std::nullopt});
  }
  return result;
}

DeviceWish wish_of(const WishSpec& spec) {
  std::vector<std::vector<DeviceWish::Choice>> requests;
  for (const WishSpec::Request& request : spec.devices().requests()) {
    std::vector<DeviceWish::Choice>& choices = requests.emplace_back();
    if (request.has_exactly()) choices.push_back(choice_of(request.exactly(), request.name()));
    for (const WishSpec::Choice& choice : request.first_available())
      choices.push_back(choice_of(choice, request.name() + '/' + choice.name()));
  }
  std::vector<DeviceConstraint> constraints;
  for (const WishSpec::Constraint& constraint : spec.devices().constraints()) {
    constraints.push_back({strings_of(constraint.requests()),
                           constraint.match_attribute() + constraint.distinct_attribute(),
                           constraint.has_distinct_attribute()});
  }
  return {std::move(requests), std::move(constraints)};
}

void read_allocation(const api::ResourceClaim::Status& status, DeviceClaim& claim) {
  DeviceAllocation& allocation = claim.allocation.emplace();
  if (status.allocation().has_node_selector())
    allocation.nodes = to_model(status.allocation().node_selector());
  for (const api::ResourceClaim::Result& result : status.allocation().devices().results()) {
    allocation.grants.push_back(
        {result.request(), result.driver(), result.pool(), result.device(), result.admin_access(),
         result.has_share_id() ? std::optional(capacities_of(result.consumed_capacity()))
                               : std::nullopt});
    const auto is_true = [&](const std::string& type) {
      return std::ranges::any_of(status.devices(), [&](const auto& device) {
        return device.driver() == result.driver() && device.pool() == result.pool() &&
               device.device() == result.device() &&
               std::ranges::any_of(device.conditions(), [&](const auto& c) {
                 return c.type() == type && c.status() == "True";
               });
      });
    };
    claim.is_attaching =
        claim.is_attaching || !std::ranges::all_of(result.binding_conditions(), is_true);
    claim.has_failed =
        claim.has_failed || std::ranges::any_of(result.binding_failure_conditions(), is_true);
  }
}

struct ContainerRequest {
  ExtendedRequest request;
  bool is_lasting = true;  // It is not an ordinary init container's.
};

// In the order in which the containers start.
std::vector<ContainerRequest> container_requests(const api::PodSpec& spec) {
  std::vector<ContainerRequest> all;
  int index = 0;
  for (const auto* containers : {&spec.init_containers(), &spec.containers()}) {
    for (const api::Container& container : *containers) {
      for (int r = 0; r < container.resources().requests_size(); ++r) {
        const api::QuantityEntry& entry = container.resources().requests(r);
        const std::string& name = entry.key();
        if (!is_extended_resource(name) && !name.starts_with(kDeviceClassPrefix)) continue;
        const int64_t count = to_amount(name, millis_of(entry.value()));
        if (count <= 0) continue;
        all.push_back(
            {{container.name(), name, fmt::format("container-{}-request-{}", index, r), count},
             containers == &spec.containers() || is_sidecar(container)});
      }
      ++index;
    }
  }
  return all;
}

// An init container uses the devices of containers that start after it. What those lack is one more
// request, which all init containers share.
std::vector<ExtendedRequest> extended_requests_of(const api::PodSpec& spec) {
  const std::vector<ContainerRequest> asked = container_requests(spec);
  std::vector<ExtendedRequest> all;
  std::map<std::string, size_t> spares;  // By resource, the index in `all`.
  for (auto own = asked.begin(); own != asked.end(); ++own) {
    const ExtendedRequest& wanted = own->request;
    if (own->is_lasting) {
      all.push_back(wanted);
      continue;
    }
    std::vector<const ExtendedRequest*> later;
    for (auto other = own + 1; other != asked.end(); ++other) {
      if (other->is_lasting && other->request.resource == wanted.resource)
        later.push_back(&other->request);
    }
    // The largest first, since Kubernetes 1.34 takes only one request for each container.
    std::ranges::stable_sort(later, std::greater(), &ExtendedRequest::count);
    int64_t missing = wanted.count;
    for (auto other = later.begin(); other != later.end() && missing > 0; ++other) {
      all.push_back({wanted.container, wanted.resource, (*other)->request});
      missing -= (*other)->count;
    }
    if (missing <= 0) continue;
    const auto [spare, is_new] = spares.try_emplace(wanted.resource, all.size());
    all.push_back(
        {wanted.container, wanted.resource, is_new ? wanted.request : all[spare->second].request});
    all[spare->second].count = std::max(all[spare->second].count, missing);
  }
  return all;
}

}  // namespace

void read_device_claims(const api::Pod& message, Pod& pod) {
  std::vector<DeviceClaimUse> uses;
  for (const api::PodClaim& claim : message.spec().resource_claims()) {
    const auto& statuses = message.status().resource_claim_statuses();
    const auto made = std::ranges::find(statuses, claim.name(), &api::PodClaimStatus::name);
    // As before Kubernetes 1.31, which had both in `source`.
    if (claim.resource_claim_name().empty() && claim.resource_claim_template_name().empty()) {
      pod.unsupported = fmt::format(
          "The resource claim {} has neither resourceClaimName nor resourceClaimTemplateName",
          quote_text(claim.name()));
    }
    // A status without a name says that no claim is needed.
    if (made != statuses.end() && made->resource_claim_name().empty()) continue;
    uses.push_back(
        {claim.name(),
         made != statuses.end() ? made->resource_claim_name() : claim.resource_claim_name(),
         claim.resource_claim_template_name()});
  }
  pod.device_claims = std::move(uses);
  pod.extended_claim = message.status().extended_resource_claim_status().resource_claim_name();
  if (pod.node_name.empty()) pod.extended_requests = extended_requests_of(message.spec());
}

DeviceClass to_device_class(const api::DeviceClass& device_class) {
  const api::DeviceClass::Spec& spec = device_class.spec();
  return {expressions_of(spec.selectors()), config_of(spec.config(), true),
          spec.extended_resource_name(), to_model(device_class.metadata().creation_timestamp())};
}

DeviceSlice to_slice(const api::ResourceSlice& slice) {
  const Slice::Spec& spec = slice.spec();
  DeviceSlice result{spec.driver(),
                     spec.pool().name(),
                     spec.pool().generation(),
                     spec.pool().resource_slice_count(),
                     {},
                     counters_of(spec.shared_counters()),
                     spec.node_name()};
  result.devices.reserve(spec.devices_size());
  for (const Slice::Device& device : spec.devices())
    result.devices.push_back(device_of(device, spec));
  return result;
}

DeviceTaintRule to_taint_rule(const api::DeviceTaintRule& rule) {
  if (!rule.spec().has_device_selector()) return {};
  const api::DeviceTaintRule::Selector& selector = rule.spec().device_selector();
  const api::Node::Taint& taint = rule.spec().taint();
  return {selector.driver(),
          selector.pool(),
          selector.device(),
          {{taint.key(), taint.value(), taint.effect()}}};
}

DeviceClaim to_device_claim(const api::ResourceClaim& claim) {
  const api::ObjectMeta& metadata = claim.metadata();
  DeviceClaim result{.uid = metadata.uid(),
                     .version = metadata.resource_version(),
                     .finalizers = strings_of(metadata.finalizers()),
                     .terminating = metadata.has_deletion_timestamp(),
                     .wish = wish_of(claim.spec()),
                     .config = config_of(claim.spec().devices().config(), false)};
  for (const api::OwnerReference& owner : metadata.owner_references()) {
    if (!owner.controller()) continue;
    result.controller_uid = owner.uid();
    if (owner.kind() != "PodGroup") continue;
    result.group = DeviceConsumer::pod_group(owner.name(), owner.uid());
    result.name_in_group =
        short_annotations(metadata).find("resource.kubernetes.io/pod-claim-name").value_or("");
  }
  if (claim.status().has_allocation()) read_allocation(claim.status(), result);
  for (const auto& consumer : claim.status().reserved_for())
    result.consumers.push_back(
        {consumer.name(), consumer.uid(), consumer.resource(), consumer.api_group()});
  return result;
}

DeviceClaimTemplate to_claim_template(const api::ResourceClaimTemplate& pattern) {
  return {wish_of(pattern.spec().spec())};
}

}  // namespace platoon
