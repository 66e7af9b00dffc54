// LeaderWorkerSet, and the DisaggregatedSet that is made of them.

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expanders.h"

namespace platoon {
namespace {

std::string lws_key(std::string_view name) {
  return fmt::format("leaderworkerset.sigs.k8s.io/{}", name);
}

std::string disaggregated_key(std::string_view name) {
  return fmt::format("disaggregatedset.x-k8s.io/{}", name);
}

// One StatefulSet has all the leaders, and each leader has one for its workers.
void publish_stateful_set(const api::ObjectMeta& metadata, int replicas, Expansion& out) {
  api::Workload set;
  *set.mutable_metadata() = metadata;
  set.mutable_spec()->set_replicas(replicas);
  set.mutable_spec()->set_pod_management_policy("Parallel");
  out.publish(kinds::kStatefulSet, set);
}

// Nothing for a pod that is in none.
std::optional<int> lws_subgroup(const api::LeaderWorkerSet::Templates& templates, int rank) {
  const int size = templates.sub_group_policy().sub_group_size();
  if (size == 0) return std::nullopt;
  if (rank == 0)
    return templates.sub_group_policy().type() == "LeaderExcluded" ? std::nullopt
                                                                   : std::optional(0);
  // Where only the workers divide evenly, the leader is an extra.
  const bool is_leader_extra = (templates.size() - 1) % size == 0 && templates.size() % size != 0;
  return (is_leader_extra ? rank - 1 : rank) / size;
}

// The pods with one value of the label `key` get a domain of their own, if the set asks for that.
void mark_lws_part(api::Pod& pod, const api::ObjectMeta& set, const std::string& part, int index,
                   std::string key, Siblings siblings) {
  // The operator uses a hash, of which only the equality matters.
  for (const Pod* sibling : siblings) {
    if (sibling->labels.find(lws_key(part + "-index")) != std::to_string(index)) continue;
    if (const auto known = sibling->labels.find(lws_key(part + "-key"))) key = *known;
    break;
  }
  set_label(pod, lws_key(part + "-index"), std::to_string(index));
  set_label(pod, lws_key(part + "-key"), key);
  const std::string exclusive =
      lws_key(part == "group" ? "exclusive-topology" : "subgroup-exclusive-topology");
  if (const std::string topology = entry_in(set.annotations(), exclusive); !topology.empty())
    set_annotation(pod, exclusive, topology);
  if (const std::string topology = entry_in(pod.metadata().annotations(), exclusive);
      !topology.empty())
    claim_domain(pod, topology, lws_key(part + "-key"), key, false);
}

void expand_lws_group(const api::LeaderWorkerSet& set, const api::ObjectMeta& leaders, int index,
                      const Pod* old_leader, Expansion& out) {
  const api::ObjectMeta& own = set.metadata();
  const api::LeaderWorkerSet::Templates& templates = set.spec().leader_worker_template();
  const std::string name = fmt::format("{}-{}", own.name(), index);
  const Siblings followers = out.owned_by("StatefulSet", name);
  std::vector<const Pod*> siblings(followers.begin(), followers.end());
  if (old_leader != nullptr) siblings.push_back(old_leader);

  api::ObjectMeta workers = out.child(kinds::kStatefulSet, name, leaders);
  api::OwnerReference& above = *workers.mutable_owner_references(0);
  above.set_kind("Pod");
  above.set_name(name);
  above.set_uid(old_leader != nullptr ? old_leader->uid : "new/" + own.ns() + '/' + name);
  if (templates.size() > 1) publish_stateful_set(workers, templates.size() - 1, out);
  api::Pod leader = out.pod_of(
      templates.has_leader_template() ? templates.leader_template() : templates.worker_template(),
      "StatefulSet", leaders);
  api::Pod worker = out.pod_of(templates.worker_template(), "StatefulSet", workers);
  set_annotation(worker, lws_key("leader-name"), name);
  const std::array patterns = {&leader, &worker};
  const std::string key = own.ns() + '.' + name;
  const std::string revision = lws_key("template-revision-hash");
  for (api::Pod* pod : patterns) {
    set_label(*pod, lws_key("name"), own.name());
    if (const auto hash = siblings.empty() ? "new" : siblings[0]->labels.find(revision))
      set_label(*pod, revision, *hash);
    set_annotation(*pod, lws_key("size"), std::to_string(templates.size()));
    mark_lws_part(*pod, own, "group", index, key, siblings);
    if (const auto& policy = templates.sub_group_policy(); policy.sub_group_size() > 0) {
      set_annotation(*pod, lws_key("subgroup-size"), std::to_string(policy.sub_group_size()));
      set_annotation(*pod, lws_key("subgroup-policy-type"), policy.type());
    }
  }
  out.follow_gang(
      patterns, siblings,
      out.group_for(set.spec().startup_policy() == "LeaderReady" ? 1 : templates.size()));
  for (int rank = 0; rank < templates.size(); ++rank) {
    api::Pod pod = rank == 0 ? leader : worker;
    set_label(pod, lws_key("worker-index"), std::to_string(rank));
    if (const std::optional<int> part = lws_subgroup(templates, rank))
      mark_lws_part(pod, own, "subgroup", *part, fmt::format("{}.{}", key, *part), siblings);
    add_stateful_pod(std::move(pod), rank == 0 ? own.name() : name, rank == 0 ? index : rank,
                     templates.volume_claim_templates(), out);
  }
}

// A slice has a domain that no other slice of the set shares, or none of any set.
void place_slice(const api::manifest::DisaggregatedSet& set, int slice, api::Pod& pod) {
  const auto& policy = set.spec().placement_policy();
  if (policy.topology().empty() || policy.type().empty() || policy.type() == "None") return;
  const std::string name = disaggregated_key("name");
  const std::string part = disaggregated_key("slice");
  const Requirement of_this_set = {name, "In", {set.metadata().name()}};
  api::Affinity& affinity = *pod.mutable_spec()->mutable_affinity();
  add_term(*affinity.mutable_pod_affinity(), policy.topology(),
           {of_this_set, {part, "In", {std::to_string(slice)}}});
  add_term(*affinity.mutable_pod_anti_affinity(), policy.topology(),
           {of_this_set, {part, "Exists"}, {part, "NotIn", {std::to_string(slice)}}});
  if (policy.type() != "ExclusiveTopology") return;
  add_term(*affinity.mutable_pod_anti_affinity(), policy.topology(),
           {{name, "Exists"}, {name, "NotIn", {set.metadata().name()}}, {part, "Exists"}});
}

api::LeaderWorkerSet set_of_role(const api::manifest::DisaggregatedSet& set,
                                 const api::manifest::DisaggregatedSet::Role& role, int slice,
                                 std::string_view revision, const Expansion& out) {
  const std::string& name = set.metadata().name();
  api::LeaderWorkerSet made = role.inlined();
  *made.mutable_metadata() =
      out.child(kinds::kLeaderWorkerSet,
                fmt::format("{}-{}-{}-{}", name, slice, revision, role.name()), made.metadata());
  Repeated<api::TextEntry> labels;
  set_entry(labels, "app", fmt::format("{}-{}-{}", name, slice, role.name()));
  set_entry(labels, disaggregated_key("name"), name);
  set_entry(labels, disaggregated_key("role"), role.name());
  set_entry(labels, disaggregated_key("slice"), std::to_string(slice));
  set_entry(labels, disaggregated_key("revision"), revision);
  overlay(*made.mutable_metadata()->mutable_labels(), labels);
  auto& templates = *made.mutable_spec()->mutable_leader_worker_template();
  std::vector patterns = {templates.mutable_worker_template()};
  if (templates.has_leader_template()) patterns.push_back(templates.mutable_leader_template());
  for (api::Pod* pod : patterns) {
    overlay(*pod->mutable_metadata()->mutable_labels(), labels);
    place_slice(set, slice, *pod);
  }
  return made;
}

}  // namespace

Result<void> expand_leader_worker_set(const api::LeaderWorkerSet& set, Expansion& out) {
  const api::ObjectMeta& own = set.metadata();
  const int size = set.spec().leader_worker_template().size();
  if (size < 1) return fail("spec.leaderWorkerTemplate.size must be at least 1");
  if (Result<void> fits = out.count(times(size, set.spec().replicas())); !fits) return fits;
  api::ObjectMeta leaders = out.child(kinds::kStatefulSet, own.name(), own);
  set_entry(*leaders.mutable_labels(), lws_key("name"), own.name());
  publish_stateful_set(leaders, set.spec().replicas(), out);
  std::map<std::string, const Pod*> old_leaders;
  for (const Pod* pod : out.owned_by("StatefulSet", own.name())) old_leaders[pod->name] = pod;
  for (int index = 0; index < set.spec().replicas(); ++index) {
    expand_lws_group(set, leaders, index, old_leaders[fmt::format("{}-{}", own.name(), index)],
                     out);
  }
  return {};
}

Result<void> expand_disaggregated_set(const api::manifest::DisaggregatedSet& set, Expansion& out) {
  if (out.has_child(kinds::kLeaderWorkerSet)) return {};
  if (set.spec().roles().empty()) return fail("spec.roles is missing");
  int64_t pods = 0;
  for (const auto& role : set.spec().roles()) {
    const api::LeaderWorkerSet::Spec& spec = role.inlined().spec();
    pods += std::max<int64_t>(times(spec.replicas(), spec.leader_worker_template().size()), 1);
  }
  if (Result<void> fits = out.foresee(times(pods, set.spec().slices())); !fits) return fits;
  const Pod* old = out.find_pod(disaggregated_key("name"), set.metadata().name());
  const std::string_view revision =
      old == nullptr ? "new" : old->labels.find(disaggregated_key("revision")).value_or("new");
  for (const auto& role : set.spec().roles()) {
    if (role.scaling().mode() == "External") {
      out.warn(quote_text(role.name()) + " is left out: its replicas are set from outside");
      continue;
    }
    for (int slice = 0; slice < set.spec().slices(); ++slice) {
      Result<void> made =
          out.make(kinds::kLeaderWorkerSet, set_of_role(set, role, slice, revision, out));
      if (!made) return made;
    }
  }
  return {};
}

}  // namespace platoon
