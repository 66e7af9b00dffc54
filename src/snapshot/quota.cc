#include "snapshot/quota.h"

#include <fmt/format.h>

#include "codec/requests.h"

namespace platoon {
namespace {

constexpr Millis kOne = 1000;

// By the names that a quota uses.
Quantities charge_of(const api::PodSpec& spec) {
  Quantities charge = {{"pods", kOne}, {"count/pods", kOne}};
  const Quantities overhead = to_quantities(spec.overhead());
  for (const bool of_limits : {false, true}) {
    Quantities total =
        to_quantities(of_limits ? spec.resources().limits() : spec.resources().requests());
    total.merge(container_total(spec, of_limits));
    for (const auto& [name, quantity] : overhead) {
      if (!of_limits || total.contains(name)) total[name] += quantity;
    }
    for (const auto& [name, quantity] : total) {
      const bool is_extended = is_extended_resource(name);
      if (!of_limits || !is_extended)
        charge[(of_limits ? "limits." : "requests.") + name] = quantity;
      if (!of_limits && !is_extended) charge[name] = quantity;
    }
  }
  return charge;
}

// A quota on cpu or memory needs every container to state it.
bool leaves_out(const api::PodSpec& spec, std::string name) {
  const bool of_limits = name.starts_with("limits.");
  name.erase(0, name.find('.') + 1);
  if ((name != kCpu && name != kMemory) || spec.resources().ByteSizeLong() > 0) return false;
  const auto lacks = [&](const api::Container& container) {
    return !to_quantities(of_limits ? container.resources().limits()
                                    : container.resources().requests())
                .contains(name);
  };
  return std::ranges::any_of(spec.containers(), lacks) ||
         std::ranges::any_of(spec.init_containers(), lacks);
}

void add_to(Quantities& sum, const Quantities& more) {
  for (const auto& [name, quantity] : more) sum[name] += quantity;
}

std::string text_of(const std::string& name, Millis quantity) {
  const std::string resource = name.starts_with("requests.") || name.starts_with("limits.")
                                   ? name.substr(name.find('.') + 1)
                                   : name;
  return format_amount(resource, to_amount(resource, quantity));
}

}  // namespace

Quotas::Traits Quotas::Traits::of(const api::PodSpec& spec) {
  Traits traits{spec.priority_class_name(), spec.has_active_deadline_seconds(), true};
  for (const auto& [name, quantity] : charge_of(spec)) {
    if (quantity > 0 && (name.ends_with(".cpu") || name.ends_with(".memory")))
      traits.is_best_effort = false;
  }
  const auto look = [&](const api::PodAffinityTerm& term) {
    traits.looks_across_namespaces = traits.looks_across_namespaces || !term.namespaces().empty() ||
                                     term.has_namespace_selector();
  };
  for (const api::PodAffinity* kind :
       {&spec.affinity().pod_affinity(), &spec.affinity().pod_anti_affinity()}) {
    std::ranges::for_each(kind->hard(), look);
    for (const auto& soft : kind->soft()) look(soft.pod_affinity_term());
  }
  return traits;
}

bool Quotas::Traits::are_in_scope(const api::ResourceQuota& quota) const {
  std::vector<Labels::Entry> scopes = {{has_deadline ? "Terminating" : "NotTerminating", ""},
                                       {is_best_effort ? "BestEffort" : "NotBestEffort", ""}};
  if (!priority_class.empty()) scopes.emplace_back("PriorityClass", priority_class);
  if (looks_across_namespaces) scopes.emplace_back("CrossNamespacePodAffinity", "");
  LabelSelector selector;
  for (const std::string& scope : quota.spec().scopes())
    selector.requirements.push_back({scope, "Exists"});
  for (const api::ResourceQuota::Scope& scope : quota.spec().scope_selector().match_expressions()) {
    selector.requirements.push_back(
        {scope.scope_name(), scope.op(), {scope.values().begin(), scope.values().end()}});
  }
  return selector.matches(Labels(std::move(scopes)));
}

void Quotas::add(const api::ResourceQuota& quota) {
  spaces_[quota.metadata().ns()].quotas[quota.metadata().name()] = quota;
}

void Quotas::count_stored(const api::Pod& pod) {
  if (pod.status().phase() == "Succeeded" || pod.status().phase() == "Failed") return;
  add_to(spaces_[pod.metadata().ns()].stored[Traits::of(pod.spec())], charge_of(pod.spec()));
}

Result<void> Quotas::admit(const api::Pod& pod) {
  Space& space = spaces_[pod.metadata().ns()];
  if (space.quotas.empty()) return {};
  const Traits traits = Traits::of(pod.spec());
  Quantities charge = charge_of(pod.spec());
  for (const auto& [quota_name, quota] : space.quotas) {
    if (!traits.are_in_scope(quota)) continue;
    Quantities used = to_quantities(quota.status().used());
    for (const Use* use : {&space.admitted, used.empty() ? &space.stored : nullptr}) {
      if (use == nullptr) continue;
      for (const auto& [others, sum] : *use) {
        if (others.are_in_scope(quota)) add_to(used, sum);
      }
    }
    for (const auto& [name, limit] : to_quantities(quota.spec().hard())) {
      if (leaves_out(pod.spec(), name))
        return fail(fmt::format("failed quota: {}: must specify {}", quota_name, name));
      if (charge[name] == 0 || used[name] + charge[name] <= limit) continue;
      return fail(fmt::format(
          "exceeded quota: {0}, requested: {1}={2}, used: {1}={3}, limited: {1}={4}", quota_name,
          name, text_of(name, charge[name]), text_of(name, used[name]), text_of(name, limit)));
    }
  }
  add_to(space.admitted[traits], charge);
  return {};
}

}  // namespace platoon
