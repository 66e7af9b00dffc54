#include "snapshot/workloads.h"

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/api_defaults.h"
#include "snapshot/expansion.h"

namespace platoon {
namespace {

template <class Api>
Operator operator_of(std::string_view kind, std::string_view group,
                     Result<void> (*expand)(const Api&, Expansion&)) {
  return {kind, group, &Api::default_instance(),
          [expand](const google::protobuf::Message& object, Expansion& expansion) {
            return expand(static_cast<const Api&>(object), expansion);
          }};
}

Result<void> validate_below(const google::protobuf::Message& message, const std::string& path) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const google::protobuf::Reflection& access = *message.GetReflection();
  if (&type == api::Pod::descriptor()) {
    const Result<void> valid = validate(static_cast<const api::Pod&>(message).spec());
    return valid ? valid : fail(path + valid.error().message);
  }
  for (int i = 0; i < type.field_count(); ++i) {
    const Field* field = type.field(i);
    const std::string name = path + field->json_name();
    if (field->cpp_type() == Field::CPPTYPE_INT32 && access.GetInt32(message, field) < 0)
      return fail(name + ": the number of pods is negative");
    if (field->message_type() == nullptr || field->name() == "metadata" ||
        field->name() == "status")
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
    if (field->is_repeated() ||
        (field->name() == "leader_template" && !access.HasField(message, field)))
      continue;
    if (Result<void> valid = validate_below(access.GetMessage(message, field), name + '.'); !valid)
      return valid;
  }
  return {};
}

}  // namespace

const Operator* find_operator(std::string_view kind, std::string_view group) {
  static const std::vector<Operator> operators = {
      operator_of("Job", "batch", expand_job),
      operator_of("Deployment", "apps", expand_deployment),
      operator_of("StatefulSet", "apps", expand_stateful_set),
      operator_of("JobSet", "jobset.x-k8s.io", expand_job_set),
      operator_of("LeaderWorkerSet", "leaderworkerset.x-k8s.io", expand_leader_worker_set),
      operator_of("PyTorchJob", "kubeflow.org", expand_pytorch_job),
      operator_of("TFJob", "kubeflow.org", expand_tf_job),
      operator_of("MPIJob", "kubeflow.org", expand_mpi_job),
      operator_of("RayCluster", "ray.io", expand_ray_cluster),
      operator_of("Job", "batch.volcano.sh", expand_volcano_job)};
  const auto found = std::ranges::find_if(operators, [&](const Operator& known) {
    return known.kind == kind && (group.empty() || known.group == group);
  });
  return found == operators.end() ? nullptr : &*found;
}

std::string workload_slot(std::string_view kind, std::string_view group, std::string_view key) {
  return fmt::format("{}/{}/{}", group, kind, key);
}

Result<void> validate_workload(const google::protobuf::Message& workload) {
  return validate_below(workload, "");
}

}  // namespace platoon
