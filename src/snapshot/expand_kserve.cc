// KServe's LLMInferenceService, with the presets that KServe ships, which request nothing for the
// model's own pods.

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expanders.h"

namespace platoon {
namespace {

using api::manifest::LlmService;

// Decode, which is all of a service that has no prefill, or prefill.
struct LlmPhase {
  const LlmService::Phase& spec;
  std::string suffix;
};

api::Pod llm_pod(const LlmService& service, const LlmPhase& phase, const api::PodSpec& spec,
                 std::string_view role) {
  api::Pod pod;
  copy_by_name(phase.spec, *pod.mutable_metadata());
  for (const char* prefix : {"kueue.x-k8s.io/", "leaderworkerset.sigs.k8s.io/"})
    copy_marks(pod, service.metadata(), prefix);
  set_label(pod, "app.kubernetes.io/name", service.metadata().name());
  set_label(pod, "app.kubernetes.io/part-of", "llminferenceservice");
  set_label(pod, "app.kubernetes.io/component",
            fmt::format("llminferenceservice-workload{}{}", role, phase.suffix));
  api::PodSpec& made = *pod.mutable_spec() = spec;
  if (made.containers().empty()) made.add_containers()->set_name("main");

  constexpr std::string_view kOnClaim = "pvc://";
  const std::string& uri = service.spec().model().uri();
  if (!service.spec().storage_initializer().enabled()) return pod;
  if (uri.starts_with(kOnClaim)) {
    const std::string path = uri.substr(kOnClaim.size());
    mount_claim(pod, "kserve-pvc-source", path.substr(0, path.find('/')));
  } else if (uri.starts_with("hf://") || uri.starts_with("s3://")) {
    *made.add_init_containers() =
        helper_container("storage-initializer", {"100m", "100Mi"}, {"1", "1Gi"});
  }
  return pod;
}

Result<void> make_llm_phase(const LlmService& service, const LlmPhase& phase, Expansion& out) {
  const LlmService::Phase& spec = phase.spec;
  const std::string stem = service.metadata().name() + "-kserve";
  if (!spec.has_worker_spec()) {
    api::Workload deployment;
    *deployment.mutable_metadata() = out.child(kinds::kDeployment, stem + phase.suffix);
    deployment.mutable_spec()->set_replicas(spec.replicas());
    *deployment.mutable_spec()->mutable_pod() = llm_pod(service, phase, spec.main_spec(), "");
    return out.make(kinds::kDeployment, deployment);
  }
  api::LeaderWorkerSet set;
  *set.mutable_metadata() = out.child(kinds::kLeaderWorkerSet, stem + "-mn" + phase.suffix);
  set.mutable_spec()->set_replicas(spec.replicas());
  auto& templates = *set.mutable_spec()->mutable_leader_worker_template();
  const LlmService::Parallelism& split = spec.parallelism();
  const bool is_by_data = split.data() > 0 || split.data_local() > 0;
  templates.set_size(
      std::max(is_by_data ? split.data() / std::max(split.data_local(), 1) : split.pipeline(), 1));
  *templates.mutable_worker_template() = llm_pod(service, phase, spec.worker_spec(), "-worker");
  if (spec.has_main_spec() || is_by_data)
    *templates.mutable_leader_template() = llm_pod(service, phase, spec.main_spec(), "-leader");
  return out.make(kinds::kLeaderWorkerSet, set);
}

}  // namespace

Result<void> expand_llm_service(const LlmService& service, Expansion& out) {
  const LlmService::Spec& spec = service.spec();
  if (out.has_child(kinds::kDeployment) || out.has_child(kinds::kLeaderWorkerSet)) return {};
  if (entry_in(service.metadata().annotations(), "serving.kserve.io/stop") == "true")
    return out.leave_out("it is stopped");
  if (!spec.base_refs().empty()) return out.leave_out("its baseRefs are not read");
  if (spec.router().has_scheduler()) out.warn("the pods of its router are left out");
  out.warn_of_lost_marks({});
  Result<void> made = make_llm_phase(service, {spec.inlined(), ""}, out);
  if (!made || !spec.has_prefill()) return made;
  return make_llm_phase(service, {spec.prefill(), "-prefill"}, out);
}

}  // namespace platoon
