#include "codec/convert_groups.h"

#include <algorithm>
#include <limits>
#include <sstream>

#include "model/duration.h"
#include "model/integer.h"
#include "model/marks.h"
#include "model/queue_name.h"

namespace platoon {
namespace {

TopologyRequest request_of(const api::NetworkTopology& topology) {
  const bool by_name = !topology.highest_tier_name().empty();
  if (!by_name && !topology.has_highest_tier_allowed()) return {};
  const std::string key = HyperNode::label_for(
      by_name
          ? topology.highest_tier_name()
          : std::to_string(std::clamp(topology.highest_tier_allowed(), 0, HyperNode::kMostTiers)));
  return topology.mode() == "soft" ? TopologyRequest{.preferred = key}
                                   : TopologyRequest{.required = key};
}

TopologyRequest request_of(const api::TopologyConstraint& constraint) {
  return {constraint.required_topology_level(), constraint.preferred_topology_level(),
          constraint.topology()};
}

std::optional<Duration> runtime_of(const api::Duration& duration) {
  const std::optional<Duration> read = parse_duration(duration.text());
  if (!read) return std::nullopt;
  return std::clamp(*read, Duration::zero(), kLongestSetting);
}

void read_volcano(const api::PodGroup::Spec& spec, PodGroup& group) {
  group.topology = request_of(spec.network_topology());
  for (const api::CountEntry& role : spec.min_task_member())
    group.minimums[role.key()] = role.value();
  for (const api::PodGroup::SubGroupPolicy& policy : spec.sub_group_policy()) {
    SubGroupPolicy& added = group.policies.emplace_back(
        SubGroupPolicy{policy.name(),
                       {},
                       {policy.match_label_keys().begin(), policy.match_label_keys().end()},
                       policy.sub_group_size(),
                       policy.min_sub_groups(),
                       request_of(policy.network_topology())});
    if (policy.has_label_selector()) added.selector = to_model(policy.label_selector());
  }
}

void read_kai(const api::PodGroup::Spec& spec, PodGroup& group) {
  group.topology = request_of(spec.topology_constraint());
  if (!spec.preemptibility().empty())
    group.is_preemptible = spec.preemptibility() != "non-preemptible";
  group.preemption_delay = runtime_of(spec.preemption_delay()).value_or(Duration::zero());
  if (spec.staleness_grace_period().starts_with('-'))
    group.annotations = group.annotations.with("platoon.sched/rollback", "false");
  if (spec.has_min_sub_group()) group.min_subgroups = spec.min_sub_group();
  for (const api::PodGroup::SubGroup& sub : spec.sub_groups()) {
    group.subgroups.push_back(
        {sub.name(), sub.parent(), sub.min_member(),
         sub.has_min_sub_group() ? std::optional(sub.min_sub_group()) : std::nullopt,
         request_of(sub.topology_constraint())});
  }
}

void read_native(const api::PodGroup::Spec& spec, PodGroup& group) {
  group.min_members = std::max(spec.scheduling_policy().gang().min_count(), 1);
  for (const auto& level : spec.scheduling_constraints().topology())
    group.topology.required = level.key();
  for (const api::PodGroup::Member& member : spec.pod_groups())
    group.minimums[member.name()] = member.policy().gang().min_count();
  if (spec.scheduling_policy().gang().has_min_group_count())
    group.min_subgroups = std::max(spec.scheduling_policy().gang().min_group_count(), 1);
  if (const std::string& parent = spec.parent_composite_pod_group_name(); !parent.empty())
    group.lineage.parent = {"CompositePodGroup", parent};
  const std::string& mode = spec.disruption_mode().text();
  group.goes_whole = mode == R"("PodGroup")" || mode.find(R"("all":{)") != std::string::npos;
  group.never_preempts = spec.preemption_policy() == "Never";
  if (spec.has_priority()) group.priority = spec.priority();
  for (const api::PodGroup::Claim& claim : spec.resource_claims()) {
    if (claim.has_resource_claim_template_name())
      group.claims.push_back({claim.name(), "", claim.resource_claim_template_name()});
  }
}

TopologyRequest request_of(const api::PodGang::Constraint& constraint) {
  return {constraint.pack_constraint().hard(), constraint.pack_constraint().preferred()};
}

PodGroup group_named(const api::ObjectMeta& metadata, Dialect dialect, std::string api_version) {
  PodGroup group{.uid = metadata.uid(),
                 .ns = metadata.ns(),
                 .name = metadata.name(),
                 .created = to_model(metadata.creation_timestamp()),
                 .dialect = dialect,
                 .api_version = std::move(api_version),
                 .version = metadata.resource_version(),
                 .annotations = short_annotations(metadata),
                 .lineage = lineage_of(metadata)};
  // Its controller is no group, and its pods find their own.
  if (group.lineage.parent)
    group.annotations = group.annotations.with(marks::kGroupOwner, group.lineage.parent->kind);
  group.lineage.parent.reset();
  return group;
}

Quota to_quota(const Repeated<api::QuantityEntry>& entries) {
  Quota quota;
  for (const auto& [name, quantity] : to_quantities(entries))
    quota[name] = to_amount(name, quantity);
  return quota;
}

// Only the required groups narrow the choice. As in Volcano, a preference for or against a further
// group admits that one too.
std::optional<NodeSelector> nodes_of(const api::VolcanoQueue::Affinity& affinity) {
  constexpr const char* kLabel = "volcano.sh/nodegroup-name";
  const api::VolcanoQueue::NodeGroups& wanted = affinity.node_group_affinity();
  const api::VolcanoQueue::NodeGroups& shunned = affinity.node_group_anti_affinity();
  NodeSelectorTerm term;
  if (!wanted.hard().empty()) {
    std::vector<std::string>& groups = term.labels.emplace_back(Requirement{kLabel, "In"}).values;
    for (const auto* some : {&wanted.hard(), &wanted.soft(), &shunned.soft()})
      groups.insert(groups.end(), some->begin(), some->end());
  }
  if (!shunned.hard().empty())
    term.labels.push_back({kLabel, "NotIn", {shunned.hard().begin(), shunned.hard().end()}});
  if (term.labels.empty()) return std::nullopt;
  return NodeSelector{{std::move(term)}};
}

// KAI's default is 100 and everyone else's is 0, and queues that state none must be equals.
int32_t priority_of(const api::KaiQueue::Spec& spec) {
  constexpr int32_t kKaiDefault = 100;
  if (!spec.has_priority()) return 0;
  return std::max(spec.priority(), std::numeric_limits<int32_t>::min() + kKaiDefault) - kKaiDefault;
}

}  // namespace

PodGroup to_pod_group(const api::PodGroup& group, Dialect dialect) {
  const api::PodGroup::Spec& spec = group.spec();
  PodGroup result = group_named(group.metadata(), dialect, group.api_version());
  result.min_members = std::max(spec.min_member(), 1);
  result.min_resources = to_resources(to_quantities(spec.min_resources()));
  result.queue = queue_name(spec.queue());
  result.priority_class = spec.priority_class_name();
  if (spec.schedule_timeout_seconds() > 0)
    result.permit_timeout = std::chrono::seconds(spec.schedule_timeout_seconds());
  if (dialect == Dialect::kVolcano) read_volcano(spec, result);
  if (dialect == Dialect::kKai) read_kai(spec, result);
  if (dialect == Dialect::kNative || dialect == Dialect::kNativeWorkload ||
      dialect == Dialect::kComposite)
    read_native(spec, result);
  return result;
}

PodGroup from_pod_gang(const api::PodGang& gang) {
  const api::PodGang::Spec& spec = gang.spec();
  PodGroup result = group_named(gang.metadata(), Dialect::kGrove, gang.api_version());
  result.priority_class = spec.priority_class_name();
  result.topology = request_of(spec.topology_constraint());
  std::map<std::string, std::string> parents;
  for (const api::PodGang::Group& config : spec.topology_constraint_group_configs()) {
    // The number keeps it apart from the groups of pods, whose names it may share.
    const std::string name = config.name() + " #" + std::to_string(result.subgroups.size() + 1);
    result.subgroups.push_back(
        {.name = name, .topology = request_of(config.topology_constraint())});
    for (const std::string& child : config.pod_group_names()) parents[child] = name;
  }
  for (const api::PodGang::Group& group : spec.podgroups()) {
    result.subgroups.push_back({.name = group.name(),
                                .parent = parents[group.name()],
                                .min_members = group.min_replicas(),
                                .topology = request_of(group.topology_constraint())});
  }
  return result;
}

TopologyAliases to_aliases(const api::KaiTopology& topology) {
  TopologyAliases aliases;
  for (const auto& level : topology.spec().levels()) {
    if (!level.alias().empty()) aliases.keys[level.alias()] = level.node_label();
  }
  return aliases;
}

HyperNode to_hyper_node(const api::HyperNode& node) {
  HyperNode result{std::max(node.spec().tier(), 0), node.spec().tier_name()};
  for (const api::HyperNode::Member& member : node.spec().members()) {
    const api::HyperNode::Selector& selector = member.selector();
    result.members.push_back(
        {member.type() == "Node", selector.exact_match().name(), selector.regex_match().pattern(),
         selector.has_label_match() ? std::optional(to_model(selector.label_match()))
                                    : std::nullopt});
  }
  return result;
}

QueueSpec from_volcano_queue(const api::VolcanoQueue& queue) {
  const api::VolcanoQueue::Spec& spec = queue.spec();
  QueueSpec result{.name = queue_name(queue.metadata().name()),
                   .parent = queue_name(spec.parent()),
                   .weight = static_cast<double>(std::max(spec.weight(), 1)),
                   .guaranteed = to_quota(spec.deserved()),
                   .limit = to_quota(spec.capability()),
                   .is_strict = spec.dequeue_strategy() == "fifo",
                   .is_reclaimable = spec.reclaimable(),
                   .is_open = !queue.status().state().starts_with("Clos"),
                   .priority = spec.priority(),
                   .nodes = nodes_of(spec.affinity())};
  for (const auto& [name, amount] : to_quota(spec.guarantee().resource()))
    result.guaranteed[name] = std::max(result.guaranteed[name], amount);

  // The older way to write a tree: "root/eng/prod" with "1/2/8".
  const Labels annotations = short_annotations(queue.metadata());
  std::istringstream names(queue_name(annotations.find("volcano.sh/hierarchy").value_or("")));
  std::istringstream weights(
      std::string(annotations.find("volcano.sh/hierarchy-weights").value_or("")));
  std::string path;
  for (std::string name, weight;
       spec.parent().empty() && result.ancestors.size() < 16 && std::getline(names, name, '/');) {
    std::getline(weights, weight, '/');
    path += (path.empty() ? "" : "/") + name;
    result.ancestors.emplace_back(
        path, static_cast<double>(std::max<int64_t>(parse_integer(weight).value_or(1), 1)));
  }
  if (!result.ancestors.empty()) {
    result.weight = result.ancestors.back().second;
    result.ancestors.pop_back();
    if (!result.ancestors.empty()) result.parent = result.ancestors.back().first;
  }
  // Volcano's own queue `root` is above all others, whether or not they name it.
  if (result.parent.empty() && result.name != "root") result.parent = "root";
  return result;
}

// An amount that is left out is 0, and -1 means no limit.
QueueSpec from_kai_queue(const api::KaiQueue& queue) {
  const api::KaiQueue::Resources& resources = queue.spec().resources();
  QueueSpec result{.name = queue_name(queue.metadata().name()),
                   .parent = queue_name(queue.spec().parent_queue()),
                   .weight = std::clamp(resources.gpu().over_quota_weight(), 0.0, 1e9),
                   .priority = priority_of(queue.spec()),
                   .min_runtime = runtime_of(queue.spec().preempt_min_runtime()),
                   .min_runtime_before_reclaim = runtime_of(queue.spec().reclaim_min_runtime())};
  for (const auto& [share, name, unit] : {std::tuple(&resources.gpu(), kNvidiaGpu, 1.0),
                                          {&resources.cpu(), kCpu, 1.0},
                                          {&resources.memory(), kMemory, 1e6}}) {
    const auto amount = [unit = unit](double value) {
      return static_cast<int64_t>(std::min(value * unit, 1e18));
    };
    if (share->quota() > 0) result.guaranteed[std::string(name)] = amount(share->quota());
    if (share->limit() >= 0) result.limit[std::string(name)] = amount(share->limit());
  }
  if (resources.gpu().quota() < 0) result.is_reclaimable = false;
  return result;
}

// An ElasticQuota borrows on a first come, first served basis, so its queue has no weight.
QueueSpec from_elastic_quota(const api::ElasticQuota& quota) {
  QueueSpec result{.name = queue_name(quota.metadata().ns()),
                   .weight = 0,
                   .guaranteed = to_quota(quota.spec().min()),
                   .limit = to_quota(quota.spec().max()),
                   .namespaces = {quota.metadata().ns()}};
  if (!result.limit.empty()) result.limit.insert({{"cpu", 0}, {"memory", 0}});
  return result;
}

}  // namespace platoon
