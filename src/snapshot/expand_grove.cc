// Grove. Each replica of a PodCliqueSet has a base gang, with the cliques that stand alone and the
// first `minAvailable` replicas of each scaling group. Each further replica of a scaling group is a
// gang of its own, which is gated until the base gang has its nodes.

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expanders.h"

namespace platoon {
namespace {

using api::manifest::PodCliqueSet;

constexpr KindName kPodGang = {"PodGang", "scheduler.grove.io"};
constexpr const char* kGroveGate = "grove.io/podgang-pending-creation";
constexpr const char* kGroveClique = "grove.io/podclique";
constexpr const char* kGroveGang = "grove.io/podgang";

int clique_size(const PodCliqueSet::Clique& clique) {
  return std::max(clique.spec().replicas(), 1);
}

bool requests_gpus(const api::PodSpec& spec) {
  const auto has_gpus = [](const api::Container& container) {
    return to_quantities(container.resources().limits())["nvidia.com/gpu"] > 0 ||
           to_quantities(container.resources().requests())["nvidia.com/gpu"] > 0;
  };
  return std::ranges::any_of(spec.containers(), has_gpus) ||
         std::ranges::any_of(spec.init_containers(), has_gpus);
}

class GroveExpander {
 public:
  GroveExpander(const PodCliqueSet& set, Expansion& out)
      : set_(set), pattern_(set.spec().pattern()), out_(out) {}

  Result<void> run() {
    if (Result<void> sound = sort_cliques(); !sound) return sound;
    if (const Result<void> known = look_up_domains(); !known)
      return out_.leave_out(known.error().message);
    const auto shares = [](const auto& part) { return !part.resource_sharing().empty(); };
    if (shares(pattern_) || std::ranges::any_of(pattern_.cliques(), shares) ||
        std::ranges::any_of(pattern_.pod_clique_scaling_groups(), shares))
      out_.warn("resourceSharing is not read, so the pods lack its claims");
    for (replica_ = 0; replica_ < set_.spec().replicas(); ++replica_) add_replica();
    return {};
  }

 private:
  // A replica of a scaling group, or with none the cliques that stand alone.
  struct Part {
    std::string name;
    const PodCliqueSet::ScalingGroup* group = nullptr;
    int index = 0;
  };

  Result<void> sort_cliques() {
    if (pattern_.cliques().empty()) return fail("spec.template.cliques is missing");
    for (const PodCliqueSet::Clique& clique : pattern_.cliques()) cliques_[clique.name()] = &clique;
    std::map<std::string, int64_t> copies;
    for (const PodCliqueSet::ScalingGroup& group : pattern_.pod_clique_scaling_groups()) {
      const std::string what = "the scaling group " + quote_text(group.name());
      if (group.clique_names().empty()) return fail(what + " has no cliqueNames");
      if (group.min_available() > group.replicas())
        return fail(what + " has a minAvailable above its replicas");
      for (const std::string& name : group.clique_names()) {
        if (!cliques_.contains(name))
          return fail(fmt::format("{} names {}, which is no clique", what, quote_text(name)));
        copies[name] += group.replicas();
      }
    }
    int64_t pods = 0;
    for (const PodCliqueSet::Clique& clique : pattern_.cliques()) {
      if (!copies.contains(clique.name())) alone_.Add(std::string(clique.name()));
      pods += times(clique_size(clique), copies.try_emplace(clique.name(), 1).first->second);
    }
    return out_.count(times(std::max<int64_t>(pods, 1), set_.spec().replicas()));
  }

  // A set goes by one topology, which any of its constraints may name.
  Result<void> look_up_domains() {
    std::vector constraints = {&pattern_.topology_constraint()};
    for (const auto& group : pattern_.pod_clique_scaling_groups())
      constraints.push_back(&group.topology_constraint());
    for (const auto& clique : pattern_.cliques())
      constraints.push_back(&clique.topology_constraint());
    std::string name;
    for (const auto* constraint : constraints) {
      if (name.empty()) name = constraint->topology_name();
    }
    const auto* topology = static_cast<const api::manifest::ClusterTopologyBinding*>(
        out_.find(kinds::kGroveTopology, name));
    for (int i = 0; topology != nullptr && i < topology->spec().levels_size(); ++i)
      keys_[topology->spec().levels(i).domain()] = topology->spec().levels(i).key();
    for (const auto* constraint : constraints) {
      for (const std::string& domain :
           {constraint->pack().hard(), constraint->pack().preferred(), constraint->pack_domain()}) {
        if (domain.empty() || keys_.contains(domain)) continue;
        return fail(fmt::format(
            "its ClusterTopologyBinding {} {}", quote_text(name),
            topology == nullptr ? "is not in the files" : "has no domain " + quote_text(domain)));
      }
    }
    return {};
  }

  template <class Target>
  void constrain(Target& target, const PodCliqueSet::Constraint& constraint) const {
    const PodCliqueSet::Pack& pack = constraint.pack();
    const std::string& hard = pack.hard().empty() ? constraint.pack_domain() : pack.hard();
    if (hard.empty() && pack.preferred().empty()) return;
    api::PodGang::Pack& made = *target.mutable_topology_constraint()->mutable_pack_constraint();
    if (!hard.empty()) made.set_hard(keys_.at(hard));
    if (!pack.preferred().empty()) made.set_preferred(keys_.at(pack.preferred()));
  }

  api::PodGang new_gang(const std::string& name, const PodCliqueSet::Constraint& constraint) const {
    api::PodGang gang;
    *gang.mutable_metadata() = out_.child(kPodGang, name, set_.metadata());
    gang.mutable_spec()->set_priority_class_name(pattern_.priority_class_name());
    constrain(*gang.mutable_spec(), constraint);
    return gang;
  }

  void add_replica() {
    base_ = fmt::format("{}-{}", set_.metadata().name(), replica_);
    api::PodGang base = new_gang(base_, pattern_.topology_constraint());
    add_part({base_}, base);
    for (const PodCliqueSet::ScalingGroup& group : pattern_.pod_clique_scaling_groups()) {
      for (int index = 0; index < group.min_available(); ++index) {
        const Part part = {fmt::format("{}-{}-{}", base_, group.name(), index), &group, index};
        add_part(part, base);
        if (!group.has_topology_constraint()) continue;
        auto& config = *base.mutable_spec()->add_topology_constraint_group_configs();
        config.set_name(part.name);
        for (const std::string& clique : group.clique_names())
          config.add_pod_group_names(part.name + '-' + clique);
        constrain(config, group.topology_constraint());
      }
    }
    out_.publish(kPodGang, base);
    add_scaled_gangs(base);
  }

  void add_scaled_gangs(const api::PodGang& base) {
    PodGate gate = {.name = kGroveGate, .label = "grove.io/base-podgang", .value = base_};
    for (const api::PodGang::Group& clique : base.spec().podgroups())
      gate.needs.push_back({kGroveClique, clique.name(), clique.min_replicas()});
    out_.add_gate(std::move(gate));
    for (const PodCliqueSet::ScalingGroup& group : pattern_.pod_clique_scaling_groups()) {
      for (int index = group.min_available(); index < group.replicas(); ++index) {
        api::PodGang gang =
            new_gang(fmt::format("{}-{}-{}", base_, group.name(), index - group.min_available()),
                     group.has_topology_constraint() ? group.topology_constraint()
                                                     : pattern_.topology_constraint());
        add_part({fmt::format("{}-{}-{}", base_, group.name(), index), &group, index}, gang);
        out_.publish(kPodGang, gang);
      }
    }
  }

  void add_part(const Part& part, api::PodGang& gang) {
    for (const std::string& short_name :
         part.group == nullptr ? alone_ : part.group->clique_names()) {
      const PodCliqueSet::Clique& clique = *cliques_.at(short_name);
      const std::string name = part.name + '-' + short_name;
      api::PodGang::Group& member = *gang.mutable_spec()->add_podgroups();
      member.set_name(name);
      member.set_min_replicas(clique.spec().has_min_available() ? clique.spec().min_available()
                                                                : clique_size(clique));
      constrain(member, clique.topology_constraint());
      api::Pod pod = pod_of(clique, name, part, gang.metadata().name());
      // Their names are random, so only their number tells which exist.
      for (int64_t index = active_among(out_.owned_by("PodClique", name));
           index < clique_size(clique); ++index) {
        set_label(pod, "grove.io/podclique-pod-index", std::to_string(index));
        out_.add(pod, fmt::format("{}-{}", name, index));
      }
    }
  }

  api::Pod pod_of(const PodCliqueSet::Clique& clique, const std::string& name, const Part& part,
                  const std::string& gang) {
    api::Pod pod;
    copy_by_name(clique, *pod.mutable_metadata());
    *pod.mutable_spec() = clique.spec().pod_spec();
    pod = out_.pod_of(pod, "PodClique", out_.child({"PodClique"}, name));
    set_label(pod, "app.kubernetes.io/part-of", set_.metadata().name());
    set_label(pod, "grove.io/podcliqueset-replica-index", std::to_string(replica_));
    set_label(pod, kGroveClique, name);
    set_label(pod, kGroveGang, gang);
    if (part.group != nullptr) {
      set_label(pod, "grove.io/podcliquescalinggroup", base_ + '-' + part.group->name());
      set_label(pod, "grove.io/podcliquescalinggroup-replica-index", std::to_string(part.index));
    }
    if (gang != base_) {
      set_label(pod, "grove.io/base-podgang", base_);
      pod.mutable_spec()->add_scheduling_gates()->set_name(kGroveGate);
    }
    join_nvlink_domain(clique, part, *pod.mutable_spec());
    return pod;
  }

  // Each replica of the set has a ComputeDomain for each name that the annotation gives.
  void join_nvlink_domain(const PodCliqueSet::Clique& clique, const Part& part,
                          api::PodSpec& spec) {
    constexpr std::string_view kMark = "grove.io/mnnvl-group";
    std::string name = entry_in(clique.annotations(), kMark);
    if (name.empty() && part.group != nullptr) name = entry_in(part.group->annotations(), kMark);
    if (name.empty()) name = entry_in(set_.metadata().annotations(), kMark);
    if (name.empty() || name == "none" || !requests_gpus(spec)) return;
    api::PodClaim& claim = *spec.add_resource_claims();
    claim.set_name("mnnvl-claim");
    claim.set_resource_claim_template_name(base_ + '-' + name);
    make_channel_template(claim.resource_claim_template_name(), out_);
  }

  const PodCliqueSet& set_;
  const PodCliqueSet::Template& pattern_;
  Expansion& out_;
  std::map<std::string, const PodCliqueSet::Clique*> cliques_;
  Repeated<std::string> alone_;              // The cliques that are in no scaling group.
  std::map<std::string, std::string> keys_;  // Node label keys, by domain.
  int replica_ = 0;
  std::string base_;  // The name of that replica's base gang.
};

}  // namespace

Result<void> expand_pod_clique_set(const PodCliqueSet& set, Expansion& out) {
  if (!set.spec().has_replicas()) return out.leave_out("it has no spec.replicas");
  return GroveExpander(set, out).run();
}

}  // namespace platoon
