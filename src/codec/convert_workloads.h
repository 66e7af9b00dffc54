#pragma once

#include "codec/convert.h"
#include "model/pod_group.h"
#include "model/workload.h"
#include "proto/controllers.pb.h"
#include "proto/operators.pb.h"
#include "proto/owners.pb.h"

namespace platoon {

Workload from_job(const api::Job& job);
Workload from_deployment(const api::Deployment& deployment);
Workload from_stateful_set(const api::StatefulSet& set);
Workload from_job_set(const api::JobSet& set);
Workload from_leader_worker_set(const api::LeaderWorkerSet& set);
Workload from_kubeflow_job(const api::KubeflowJob& job);
Workload from_ray_cluster(const api::RayCluster& cluster);
Workload from_volcano_job(const api::VolcanoTasks& job);
Workload from_disaggregated_set(const api::ServingRoles& set);
// For an object that only makes other workloads, and passes its marks on.
Workload from_owner(const api::Object& owner);

DisruptionBudget to_budget(const api::PodDisruptionBudget& budget);
PriorityClass to_priority_class(const api::PriorityClass& priority_class);

}  // namespace platoon
