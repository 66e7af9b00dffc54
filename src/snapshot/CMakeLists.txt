platoon_library(snapshot
  SOURCES api_defaults.cc budget_status.cc limit_range.cc old_versions.cc omissions.cc quota.cc
          recording.cc recording_format.cc snapshot.cc snapshot_reader.cc
          expansion.cc manifest_edits.cc spark_conf.cc workloads.cc
          expand_builtin.cc expand_compute_domain.cc expand_cron.cc expand_grove.cc
          expand_job_set.cc expand_kserve.cc expand_kubeflow.cc expand_leader_worker_set.cc
          expand_ray.cc expand_spark.cc expand_train_job.cc expand_volcano.cc
  PUBLIC platoon::codec platoon::scheduler
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json platoon::gang platoon::manifests)
