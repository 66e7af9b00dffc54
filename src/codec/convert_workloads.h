#pragma once

#include "codec/convert.h"
#include "model/pod_group.h"
#include "model/workload.h"
#include "proto/controllers.pb.h"
#include "proto/operators.pb.h"

namespace platoon {

Workload from_job(const api::Job& job);
Workload from_deployment(const api::Deployment& deployment);
Workload from_stateful_set(const api::StatefulSet& set);
Workload from_job_set(const api::JobSet& set);
Workload from_leader_worker_set(const api::LeaderWorkerSet& set);
Workload from_mpi_job(const api::KubeflowJob& job);

DisruptionBudget to_budget(const api::PodDisruptionBudget& budget);
PriorityClass to_priority_class(const api::PriorityClass& priority_class);

}  // namespace platoon
