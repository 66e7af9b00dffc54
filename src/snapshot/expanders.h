#pragma once

// One function for each controller that platoon plays. `workloads.cc` lists their kinds.

#include "proto/manifests.pb.h"
#include "snapshot/expansion.h"
#include "snapshot/manifest_edits.h"

namespace platoon {

// The kinds that one controller makes for another, or looks up.
namespace kinds {
inline constexpr KindName kJob = {"Job", "batch"};
inline constexpr KindName kDeployment = {"Deployment", "apps"};
inline constexpr KindName kStatefulSet = {"StatefulSet", "apps"};
inline constexpr KindName kJobSet = {"JobSet", "jobset.x-k8s.io"};
inline constexpr KindName kLeaderWorkerSet = {"LeaderWorkerSet", "leaderworkerset.x-k8s.io"};
inline constexpr KindName kRuntime = {"TrainingRuntime", "trainer.kubeflow.org"};
inline constexpr KindName kClusterRuntime = {"ClusterTrainingRuntime", "trainer.kubeflow.org"};
inline constexpr KindName kRayCluster = {"RayCluster", "ray.io"};
inline constexpr KindName kRayJob = {"RayJob", "ray.io"};
inline constexpr KindName kSparkApplication = {"SparkApplication", "sparkoperator.k8s.io"};
inline constexpr KindName kVolcanoJob = {"Job", "batch.volcano.sh"};
inline constexpr KindName kGroveTopology = {"ClusterTopologyBinding", "grove.io"};
}  // namespace kinds

Result<void> expand_job(const api::Workload& job, Expansion& out);
Result<void> expand_deployment(const api::Workload& deployment, Expansion& out);
Result<void> expand_replica_set(const api::Workload& set, Expansion& out);
Result<void> expand_stateful_set(const api::Workload& set, Expansion& out);
// Adds a pod of a StatefulSet with its claims, unless it exists.
void add_stateful_pod(api::Pod pod, const std::string& set, int64_t ordinal,
                      const Repeated<api::ClaimTemplate>& claims, Expansion& out);

Result<void> expand_cron_job(const api::manifest::CronJob& cron, Expansion& out);
Result<void> expand_volcano_cron_job(const api::manifest::VolcanoCronJob& cron, Expansion& out);
Result<void> expand_ray_cron_job(const api::manifest::RayCronJob& cron, Expansion& out);
Result<void> expand_spark_cron_job(const api::manifest::ScheduledSparkApplication& cron,
                                   Expansion& out);

Result<void> expand_job_set(const api::JobSet& set, Expansion& out);
Result<void> expand_train_job(const api::manifest::TrainJob& job, Expansion& out);
Result<void> expand_kubeflow_job(const api::KubeflowJob& job, Expansion& out);
Result<void> expand_leader_worker_set(const api::LeaderWorkerSet& set, Expansion& out);
Result<void> expand_disaggregated_set(const api::manifest::DisaggregatedSet& set, Expansion& out);
Result<void> expand_llm_service(const api::manifest::LlmService& service, Expansion& out);
Result<void> expand_ray_cluster(const api::RayCluster& cluster, Expansion& out);
Result<void> expand_ray_job(const api::manifest::RayJob& job, Expansion& out);
Result<void> expand_ray_service(const api::manifest::RayService& service, Expansion& out);
Result<void> expand_spark_application(const api::manifest::SparkApplication& app, Expansion& out);
Result<void> expand_volcano_job(const api::VolcanoJob& job, Expansion& out);
Result<void> expand_pod_clique_set(const api::manifest::PodCliqueSet& set, Expansion& out);

Result<void> expand_compute_domain(const api::manifest::ComputeDomain& domain, Expansion& out);
// Makes the claim template of that name, as the controller of a ComputeDomain does.
void make_channel_template(const std::string& name, Expansion& out);

}  // namespace platoon
