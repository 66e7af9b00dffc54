#pragma once

// Workloads as YAML, and their pods as the operators label them. All are in the namespace "ml".

#include <string>

#include "cluster/world.h"

namespace platoon::test {

inline std::string template_yaml(int gpus, const std::string& metadata = "",
                                 const std::string& scheduler = "platoon") {
  return "{metadata: {" + metadata + "}, spec: {schedulerName: " + scheduler +
         ", containers: [{resources: {limits: {cpu: 1, nvidia.com/gpu: " + std::to_string(gpus) +
         "}}}]}}";
}

// Adds the object alone, without the pods that it stands for.
inline void add_object(World& world, const std::string& api_version, const std::string& kind,
                       const std::string& name, const std::string& spec,
                       const std::string& metadata = "") {
  world.add_yaml("{apiVersion: " + api_version + ", kind: " + kind + ", spec: {" + spec +
                     "}, metadata: {namespace: ml, name: " + name + ", " + metadata + "}}",
                 /*with_pods=*/false);
}

inline Pod owned_pod(const std::string& name, int gpus, const std::string& kind,
                     const std::string& owner, Labels labels = {}) {
  Pod pod = make_pod(name, gpus, 1);
  pod.controller = {kind, owner, kind + '-' + owner};
  pod.labels = std::move(labels);
  return pod;
}

inline Pod kubeflow_pod(const std::string& kind, const std::string& role, int index, int gpus = 8) {
  return owned_pod("j-" + role + '-' + std::to_string(index), gpus, kind, "j",
                   {{"training.kubeflow.org/job-name", "j"},
                    {"training.kubeflow.org/replica-type", role},
                    {"training.kubeflow.org/replica-index", std::to_string(index)}});
}

inline Pod job_set_pod(const std::string& role, int job, int index, int gpus = 8) {
  const std::string owner = "j-" + role + '-' + std::to_string(job);
  return owned_pod(owner + '-' + std::to_string(index), gpus, "Job", owner,
                   {{"jobset.sigs.k8s.io/jobset-name", "j"},
                    {"jobset.sigs.k8s.io/jobset-uid", "u"},
                    {"jobset.sigs.k8s.io/replicatedjob-name", role},
                    {"jobset.sigs.k8s.io/job-index", std::to_string(job)},
                    {"batch.kubernetes.io/job-completion-index", std::to_string(index)}});
}

inline std::string replicated_job(const std::string& name, int replicas, int pods, int gpus = 8,
                                  const std::string& more = "") {
  return "{name: " + name + ", replicas: " + std::to_string(replicas) +
         ", template: {spec: {parallelism: " + std::to_string(pods) +
         ", template: " + template_yaml(gpus) + "}}, " + more + '}';
}

inline void add_job_set(World& world, const std::string& jobs, const std::string& metadata = "") {
  add_object(world, "jobset.x-k8s.io/v1alpha2", "JobSet", "j", "replicatedJobs: [" + jobs + ']',
             metadata);
}

inline Pod lws_pod(const std::string& set, int replica, int index, int size, int gpus = 8) {
  const std::string leader = set + '-' + std::to_string(replica);
  return annotated(owned_pod(index == 0 ? leader : leader + '-' + std::to_string(index), gpus,
                             "StatefulSet", index == 0 ? set : leader,
                             {{"leaderworkerset.sigs.k8s.io/name", set},
                              {"leaderworkerset.sigs.k8s.io/group-index", std::to_string(replica)},
                              {"leaderworkerset.sigs.k8s.io/group-key", leader},
                              {"leaderworkerset.sigs.k8s.io/worker-index", std::to_string(index)}}),
                   "leaderworkerset.sigs.k8s.io/size", std::to_string(size));
}

inline void add_lws(World& world, const std::string& name, int size, const std::string& more = "") {
  add_object(world, "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", name,
             "leaderWorkerTemplate: {size: " + std::to_string(size) +
                 ", workerTemplate: " + template_yaml(8) + "}, " + more);
}

// An empty `group` stands for the head.
inline Pod ray_pod(const std::string& group, int index, int gpus = 8) {
  return owned_pod("j-" + (group.empty() ? "head" : group) + '-' + std::to_string(index), gpus,
                   "RayCluster", "j",
                   {{"ray.io/node-type", group.empty() ? "head" : "worker"},
                    {"ray.io/group", group.empty() ? "headgroup" : group}});
}

}  // namespace platoon::test
