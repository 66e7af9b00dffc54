#include "snapshot/workloads.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "snapshot/api_defaults.h"
#include "snapshot/expanders.h"

namespace platoon {
namespace {

// These may be absent, although what they hold is then missing too.
constexpr auto kOptionalFields = std::to_array<std::string_view>(
    {"leader_template", "ray_cluster_spec", "submitter_pod_template"});
// These hold no whole templates. What is made from them is checked instead.
constexpr auto kUncheckedFields = std::to_array<std::string_view>(
    {"metadata", "status", "runtime_patches", "driver", "executor", "pod_template_overrides",
     "pod_spec_overrides", "main_spec", "worker_spec"});

template <class Api>
Operator operator_of(KindName name, Result<void> (*expand)(const Api&, Expansion&)) {
  return {name, &Api::default_instance(),
          [expand](const google::protobuf::Message& object, Expansion& expansion) {
            return expand(static_cast<const Api&>(object), expansion);
          }};
}

Result<void> makes_nothing(const api::manifest::TrainingRuntime& /*runtime*/, Expansion& /*out*/) {
  return {};
}

Result<void> validate_below(const google::protobuf::Message& message, const std::string& path) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& access = *message.GetReflection();
  if (&type == api::PodSpec::descriptor()) {
    const Result<void> valid = validate(static_cast<const api::PodSpec&>(message));
    return valid ? valid : fail(path + valid.error().message.substr(std::size("spec")));
  }
  for (int i = 0; i < type.field_count(); ++i) {
    const Field* field = type.field(i);
    const std::string name = path + field->json_name();
    if (field->cpp_type() == Field::CPPTYPE_INT32 && access.GetInt32(message, field) < 0)
      return fail(name + ": the number of pods is negative");
    if (field->message_type() == nullptr || std::ranges::count(kUncheckedFields, field->name()) > 0)
      continue;
    for (int n = 0; field->is_repeated() && n < access.FieldSize(message, field); ++n) {
      const google::protobuf::Message& item = access.GetRepeatedMessage(message, field, n);
      const auto* entry = dynamic_cast<const api::KubeflowJob::ReplicasEntry*>(&item);
      Result<void> valid =
          entry == nullptr ? validate_below(item, fmt::format("{}[{}].", name, n))
                           : validate_below(entry->value(),
                                            fmt::format("{}.{}.", name, printable(entry->key())));
      if (!valid) return valid;
    }
    if (field->is_repeated() || (!access.HasField(message, field) &&
                                 std::ranges::count(kOptionalFields, field->name()) > 0))
      continue;
    if (Result<void> valid = validate_below(access.GetMessage(message, field),
                                            field->name() == "inlined" ? path : name + '.');
        !valid)
      return valid;
  }
  return {};
}

}  // namespace

const std::vector<Operator>& operators() {
  constexpr std::string_view kKubeflow = "kubeflow.org";
  static const std::vector<Operator> all = {
      operator_of(kinds::kJob, expand_job),
      operator_of({"CronJob", "batch"}, expand_cron_job),
      operator_of(kinds::kDeployment, expand_deployment),
      operator_of({"ReplicaSet", "apps"}, expand_replica_set),
      operator_of(kinds::kStatefulSet, expand_stateful_set),
      operator_of(kinds::kJobSet, expand_job_set),
      operator_of(kinds::kLeaderWorkerSet, expand_leader_worker_set),
      operator_of({"DisaggregatedSet", "disaggregatedset.x-k8s.io"}, expand_disaggregated_set),
      operator_of({"LLMInferenceService", "serving.kserve.io"}, expand_llm_service),
      operator_of({"TrainJob", kinds::kRuntime.group}, expand_train_job),
      operator_of(kinds::kRuntime, makes_nothing),
      {kinds::kClusterRuntime, &api::manifest::TrainingRuntime::default_instance()},
      operator_of({"PyTorchJob", kKubeflow}, expand_kubeflow_job),
      operator_of({"TFJob", kKubeflow}, expand_kubeflow_job),
      operator_of({"MPIJob", kKubeflow}, expand_kubeflow_job),
      operator_of({"XGBoostJob", kKubeflow}, expand_kubeflow_job),
      operator_of({"JAXJob", kKubeflow}, expand_kubeflow_job),
      operator_of({"PaddleJob", kKubeflow}, expand_kubeflow_job),
      operator_of(kinds::kRayCluster, expand_ray_cluster),
      operator_of(kinds::kRayJob, expand_ray_job),
      operator_of({"RayService", "ray.io"}, expand_ray_service),
      operator_of({"RayCronJob", "ray.io"}, expand_ray_cron_job),
      operator_of(kinds::kSparkApplication, expand_spark_application),
      operator_of({"ScheduledSparkApplication", kinds::kSparkApplication.group},
                  expand_spark_cron_job),
      operator_of(kinds::kVolcanoJob, expand_volcano_job),
      operator_of({"CronJob", kinds::kVolcanoJob.group}, expand_volcano_cron_job),
      operator_of({"PodCliqueSet", "grove.io"}, expand_pod_clique_set),
      {kinds::kGroveTopology, &api::manifest::ClusterTopologyBinding::default_instance()},
      operator_of({"ComputeDomain", "resource.nvidia.com"}, expand_compute_domain)};
  return all;
}

const Operator* find_operator(KindName name) {
  const auto found = std::ranges::find_if(operators(), [&](const Operator& known) {
    return known.name.kind == name.kind && (name.group.empty() || known.name.group == name.group);
  });
  return found == operators().end() ? nullptr : &*found;
}

std::string workload_slot(KindName kind, std::string_view ns, std::string_view name) {
  return fmt::format("{}/{}/{}/{}", kind.group, kind.kind, find_operator(kind)->expand ? ns : "",
                     name);
}

Result<void> validate_workload(const google::protobuf::Message& workload) {
  return validate_below(workload, "");
}

}  // namespace platoon
