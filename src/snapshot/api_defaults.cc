#include "snapshot/api_defaults.h"

#include <algorithm>

#include <fmt/core.h>

#include "codec/requests.h"
#include "model/text.h"
#include "snapshot/limit_range.h"

namespace platoon {
namespace {

void add_default_tolerations(api::PodSpec& spec) {
  for (const char* key : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}) {
    if (std::ranges::any_of(spec.tolerations(), [&](const api::Toleration& t) {
          return (t.key() == key || t.key().empty()) &&
                 (t.effect() == "NoExecute" || t.effect().empty());
        })) {
      continue;
    }
    api::Toleration& added = *spec.add_tolerations();
    added.set_key(key);
    added.set_op("Exists");
    added.set_effect("NoExecute");
  }
}

Result<void> apply_runtime_class(api::PodSpec& spec, const AdmissionObjects& objects,
                                 std::vector<std::string>& warnings) {
  const std::string& name = spec.runtime_class_name();
  if (name.empty()) return {};
  const auto found = objects.runtime_classes.find(name);
  if (found == objects.runtime_classes.end()) {
    warnings.push_back(
        fmt::format("the RuntimeClass {} is not in the files, so it adds nothing to its pods",
                    quote_text(name)));
    return {};
  }
  const api::RuntimeClass& runtime = found->second;
  if (spec.overhead().empty()) *spec.mutable_overhead() = runtime.overhead().pod_fixed();
  if (to_quantities(spec.overhead()) != to_quantities(runtime.overhead().pod_fixed())) {
    return fail("its overhead differs from that of the RuntimeClass " + name);
  }
  const Labels own = to_model(spec.node_selector());
  for (const api::TextEntry& entry : runtime.scheduling().node_selector()) {
    if (own.find(entry.key()).value_or(entry.value()) != entry.value()) {
      return fail(fmt::format("its nodeSelector for {} conflicts with the RuntimeClass {}",
                              entry.key(), name));
    }
    *spec.add_node_selector() = entry;
  }
  spec.mutable_tolerations()->MergeFrom(runtime.scheduling().tolerations());
  return {};
}

void merge_label_keys(api::PodAffinityTerm& term, const Labels& labels) {
  if (!term.has_label_selector()) return;
  for (const auto& [keys, op] :
       {std::pair(&term.match_label_keys(), "In"), {&term.mismatch_label_keys(), "NotIn"}}) {
    for (const std::string& key : *keys) {
      const auto value = labels.find(key);
      if (!value) continue;
      api::Requirement& added = *term.mutable_label_selector()->add_match_expressions();
      added.set_key(key);
      added.set_op(op);
      added.add_values(std::string(*value));
    }
  }
}

void merge_label_keys(api::Pod& pod) {
  if (!pod.spec().has_affinity()) return;
  const Labels labels = to_model(pod.metadata().labels());
  api::Affinity& affinity = *pod.mutable_spec()->mutable_affinity();
  for (api::PodAffinity* kind :
       {affinity.mutable_pod_affinity(), affinity.mutable_pod_anti_affinity()}) {
    for (api::PodAffinityTerm& term : *kind->mutable_hard()) merge_label_keys(term, labels);
    for (auto& soft : *kind->mutable_soft())
      merge_label_keys(*soft.mutable_pod_affinity_term(), labels);
  }
}

Result<void> validate_container(const api::Container& container) {
  const Quantities limits = to_quantities(container.resources().limits());
  for (const auto& entries : {&container.resources().requests(), &container.resources().limits()}) {
    for (const auto& [name, quantity] : to_quantities(*entries)) {
      const auto limit = limits.find(name);
      const bool is_known = name == kCpu || name == kMemory || name == kEphemeralStorage ||
                            name.starts_with("hugepages-") || name.find('/') != std::string::npos;
      if (!is_known)
        return fail(quote_text(name) +
                    " is not a resource; did you mean nvidia.com/gpu, cpu or memory?");
      if (!is_extended_resource(name)) continue;
      if (quantity % 1000 != 0) return fail(printable(name) + " must be a whole number");
      if (limit != limits.end() && quantity != limit->second) {
        return fail("the request of " + printable(name) + " must equal its limit");
      }
    }
  }
  return {};
}

}  // namespace

Result<void> validate(const api::PodSpec& spec) {
  if (spec.containers().empty()) {
    return fail("spec.containers: a pod needs a container; the file may be truncated");
  }
  for (const auto& [containers, field] :
       {std::pair(&spec.init_containers(), "initContainers"), {&spec.containers(), "containers"}}) {
    for (int i = 0; i < containers->size(); ++i) {
      if (const Result<void> valid = validate_container(containers->Get(i)); !valid) {
        return fail(fmt::format("spec.{}[{}].resources: {}", field, i, valid.error().message));
      }
    }
  }
  return {};
}

void set_priority(api::PodSpec& spec, const AdmissionObjects& objects,
                  std::vector<std::string>& warnings) {
  if (spec.has_priority()) return;
  const std::string& name = spec.priority_class_name();
  if (const auto named = objects.priority_classes.find(name);
      named != objects.priority_classes.end()) {
    spec.set_priority(named->second.value());
    if (named->second.has_preemption_policy())
      spec.set_preemption_policy(named->second.preemption_policy());
  } else if (name == "system-cluster-critical" || name == "system-node-critical") {
    spec.set_priority(name == "system-node-critical" ? 2'000'001'000 : 2'000'000'000);
  } else if (!name.empty()) {
    warnings.push_back(
        fmt::format("the PriorityClass {} is not in the files, so its pods get priority 0. A "
                    "cluster that lacks it refuses them",
                    quote_text(name)));
  } else {
    for (const auto& [unused, other] : objects.priority_classes) {
      if (other.global_default() && (!spec.has_priority() || other.value() < spec.priority())) {
        spec.set_priority(other.value());
      }
    }
  }
}

Result<void> admit_new_pod(api::Pod& pod, const AdmissionObjects& objects,
                           std::vector<std::string>& warnings) {
  api::PodSpec& spec = *pod.mutable_spec();
  apply_plain_defaults(pod);
  add_default_tolerations(spec);
  set_priority(spec, objects, warnings);
  merge_label_keys(pod);
  if (const auto ranges = objects.limit_ranges.find(pod.metadata().ns());
      ranges != objects.limit_ranges.end()) {
    for (const auto& [name, range] : ranges->second) apply_defaults(range, spec);
    for (const auto& [name, range] : ranges->second) {
      if (Result<void> within = check_limits(range, spec); !within) return within;
    }
  }
  return apply_runtime_class(spec, objects, warnings);
}

}  // namespace platoon
