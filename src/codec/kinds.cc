#include "codec/kinds.h"

#include <fmt/format.h>

#include <algorithm>

#include "codec/convert_devices.h"
#include "codec/convert_groups.h"
#include "codec/convert_numa.h"
#include "codec/convert_storage.h"
#include "codec/convert_workloads.h"

namespace platoon {
namespace {

using google::protobuf::Message;

Namespace to_namespace(const api::Object& object) { return {to_model(object.metadata().labels())}; }

template <Dialect Of>
PodGroup to_group(const api::PodGroup& group) {
  return to_pod_group(group, Of);
}

template <class Model, class Api>
ObjectKind with(Model (*convert)(const Api&), ObjectKind kind) {
  kind.model_kind = Model::kKind;
  kind.prototype = &Api::default_instance();
  kind.convert = [convert](const Message& message) {
    return std::make_shared<const Model>(convert(static_cast<const Api&>(message)));
  };
  return kind;
}

template <Dialect Of>
ObjectKind group_kind(std::string_view kind, std::string_view group,
                      std::vector<std::string_view> versions,
                      std::string_view plural = "podgroups") {
  return with(to_group<Of>, {kind, group, std::move(versions), plural, true, true, key_prefix(Of)});
}

// `prefix` is the kind and a colon.
ObjectKind owner_kind(std::string_view prefix, std::string_view group,
                      std::vector<std::string_view> versions, std::string_view plural) {
  return {
      prefix.substr(0, prefix.size() - 1), group, std::move(versions), plural, true, true, prefix};
}

}  // namespace

const std::vector<ObjectKind>& object_kinds() {
  constexpr std::string_view kStorage = "storage.k8s.io";
  constexpr std::string_view kKubeflow = "kubeflow.org";
  static const std::vector<ObjectKind> kinds = {
      with(to_namespace, {"Namespace", "", {"v1"}, "namespaces"}),
      with(to_claim, {"PersistentVolumeClaim", "", {"v1"}, "persistentvolumeclaims", true}),
      with(to_volume, {"PersistentVolume", "", {"v1"}, "persistentvolumes"}),
      with(to_storage_class, {"StorageClass", kStorage, {"v1"}, "storageclasses"}),
      with(to_csi_node, {"CSINode", kStorage, {"v1"}, "csinodes"}),
      with(to_csi_driver, {"CSIDriver", kStorage, {"v1"}, "csidrivers"}),
      with(to_capacity, {"CSIStorageCapacity", kStorage, {"v1"}, "csistoragecapacities", true}),
      with(to_attachment, {"VolumeAttachment", kStorage, {"v1"}, "volumeattachments"}),
      with(to_budget, {"PodDisruptionBudget", "policy", {"v1"}, "poddisruptionbudgets", true}),
      with(to_priority_class, {"PriorityClass", "scheduling.k8s.io", {"v1"}, "priorityclasses"}),

      with(from_job, {"Job", "batch", {"v1"}, "jobs", true, false, "Job:"}),
      with(from_deployment,
           {"Deployment", "apps", {"v1"}, "deployments", true, false, "Deployment:"}),
      with(from_stateful_set,
           {"StatefulSet", "apps", {"v1"}, "statefulsets", true, false, "StatefulSet:"}),
      with(from_owner, owner_kind("CronJob:", "batch", {"v1"}, "cronjobs")),
      with(from_job_set, owner_kind("JobSet:", "jobset.x-k8s.io", {"v1", "v1alpha2"}, "jobsets")),
      with(from_owner, owner_kind("TrainJob:", "trainer.kubeflow.org", {"v1alpha1"}, "trainjobs")),
      with(from_leader_worker_set,
           owner_kind("LeaderWorkerSet:", "leaderworkerset.x-k8s.io", {"v1"}, "leaderworkersets")),
      with(from_disaggregated_set, owner_kind("DisaggregatedSet:", "disaggregatedset.x-k8s.io",
                                              {"v1"}, "disaggregatedsets")),
      with(from_kubeflow_job, owner_kind("MPIJob:", kKubeflow, {"v2beta1", "v1"}, "mpijobs")),
      with(from_kubeflow_job, owner_kind("PyTorchJob:", kKubeflow, {"v1"}, "pytorchjobs")),
      with(from_kubeflow_job, owner_kind("TFJob:", kKubeflow, {"v1"}, "tfjobs")),
      with(from_kubeflow_job, owner_kind("XGBoostJob:", kKubeflow, {"v1"}, "xgboostjobs")),
      with(from_kubeflow_job, owner_kind("JAXJob:", kKubeflow, {"v1"}, "jaxjobs")),
      with(from_kubeflow_job, owner_kind("PaddleJob:", kKubeflow, {"v1"}, "paddlejobs")),
      with(from_ray_cluster,
           owner_kind("RayCluster:", "ray.io", {"v1", "v1alpha1"}, "rayclusters")),
      with(from_owner, owner_kind("RayJob:", "ray.io", {"v1"}, "rayjobs")),
      with(from_owner, owner_kind("SparkApplication:", "sparkoperator.k8s.io", {"v1beta2"},
                                  "sparkapplications")),
      with(from_volcano_job,
           {"Job", "batch.volcano.sh", {"v1alpha1"}, "jobs", true, true, "VolcanoJob:"}),

      group_kind<Dialect::kCoscheduling>("PodGroup", "scheduling.x-k8s.io", {"v1alpha1"}),
      group_kind<Dialect::kCoscheduling>("PodGroup", "scheduling.sigs.k8s.io", {"v1alpha1"}),
      group_kind<Dialect::kVolcano>("PodGroup", "scheduling.volcano.sh", {"v1beta1"}),
      group_kind<Dialect::kKai>("PodGroup", "scheduling.run.ai", {"v2alpha2"}),
      group_kind<Dialect::kNative>("PodGroup", "scheduling.k8s.io",
                                   {"v1beta1", "v1alpha3", "v1alpha2"}),
      group_kind<Dialect::kNativeWorkload>("Workload", "scheduling.k8s.io", {"v1alpha1"},
                                           "workloads"),
      group_kind<Dialect::kComposite>("CompositePodGroup", "scheduling.k8s.io", {"v1alpha3"},
                                      "compositepodgroups"),
      with(from_pod_gang, {"PodGang",
                           "scheduler.grove.io",
                           {"v1alpha1"},
                           "podgangs",
                           true,
                           true,
                           key_prefix(Dialect::kGrove)}),
      with(to_aliases, {"Topology", "kai.scheduler", {"v1alpha1"}, "topologies", false, true}),
      with(to_hyper_node,
           {"HyperNode", "topology.volcano.sh", {"v1alpha1"}, "hypernodes", false, true}),
      with(to_numa_topology, {"NodeResourceTopology",
                              "topology.node.k8s.io",
                              {"v1alpha2", "v1alpha1"},
                              "noderesourcetopologies",
                              false,
                              true}),

      with(from_volcano_queue,
           {"Queue", "scheduling.volcano.sh", {"v1beta1"}, "queues", false, true, "volcano:"}),
      with(from_kai_queue, {"Queue", "scheduling.run.ai", {"v2"}, "queues", false, true, "kai:"}),
      with(from_elastic_quota, {"ElasticQuota",
                                "scheduling.x-k8s.io",
                                {"v1alpha1"},
                                "elasticquotas",
                                true,
                                true,
                                "elastic:"}),

      with(to_device_class,
           {"DeviceClass", "resource.k8s.io", {"v1"}, "deviceclasses", false, true}),
      with(to_slice, {"ResourceSlice", "resource.k8s.io", {"v1"}, "resourceslices", false, true}),
      with(to_taint_rule,
           {"DeviceTaintRule", "resource.k8s.io", {"v1"}, "devicetaintrules", false, true}),
      with(to_device_claim,
           {"ResourceClaim", "resource.k8s.io", {"v1"}, "resourceclaims", true, true}),
      with(to_claim_template, {"ResourceClaimTemplate",
                               "resource.k8s.io",
                               {"v1"},
                               "resourceclaimtemplates",
                               true,
                               true}),
  };
  return kinds;
}

const ObjectKind* find_kind(std::string_view kind, std::string_view group) {
  const auto found = std::ranges::find_if(object_kinds(), [&](const ObjectKind& known) {
    return known.kind == kind && (group.empty() || known.group == group);
  });
  return found == object_kinds().end() ? nullptr : &*found;
}

std::string ObjectKind::api_version(std::string_view version) const {
  return fmt::format("{}{}{}", group, group.empty() ? "" : "/", version);
}

std::string ObjectKind::resource() const {
  return fmt::format("{}{}{}", plural, group.empty() ? "" : ".", group);
}

std::string ObjectKind::path(std::string_view version) const {
  return fmt::format("/{}/{}/{}", group.empty() ? "api" : "apis", api_version(version), plural);
}

ObjectChange ObjectKind::deletion(const std::string& ns, const std::string& name) const {
  return {model_kind, std::string(key_prefix) + (is_namespaced ? ns + '/' + name : name)};
}

ObjectChange ObjectKind::read(const Message& message) const {
  ObjectChange change = deletion(metadata_of(message).ns(), metadata_of(message).name());
  change.object = convert(message);
  return change;
}

Result<ObjectChange> ObjectKind::decode(Encoded object) const {
  const std::unique_ptr<Message> message(prototype->New());
  return parse_object(object, *message)
      .and_then([&](const std::string& problem) -> Result<ObjectChange> {
        if (!problem.empty()) return fail(problem);
        return read(*message);
      });
}

const api::ObjectMeta& metadata_of(const Message& message) {
  return static_cast<const api::ObjectMeta&>(
      message.GetReflection()->GetMessage(message, message.GetDescriptor()->FindFieldByNumber(1)));
}

api::ObjectMeta& metadata_of(Message& message) {
  return static_cast<api::ObjectMeta&>(*message.GetReflection()->MutableMessage(
      &message, message.GetDescriptor()->FindFieldByNumber(1)));
}

}  // namespace platoon
