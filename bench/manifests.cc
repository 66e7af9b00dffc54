#include "manifests.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cluster/objects.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

constexpr size_t kNodeLabels = 90;
constexpr int kImages = 50;
constexpr int kVariables = 56;

std::string image_name(int number) {
  return fmt::format("registry.example.com/ml-platform/runtime-{}", number);
}

void flesh_out_node(Json& node, int number) {
  Json& labels = node["metadata"]["labels"];
  for (int i = 0; labels.size() < kNodeLabels; ++i)
    labels[fmt::format("feature.node.kubernetes.io/cpu-cpuid.FEATURE{}", i)] = "true";
  node["metadata"]["annotations"] = {
      {"node.alpha.kubernetes.io/ttl", "0"},
      {"csi.volume.kubernetes.io/nodeid", fmt::format(R"({{"disk.csi": "i-{:017}"}})", number)}};
  Json& status = node["status"];
  // Every other node has the pods' image, so that ImageLocality has work to do.
  for (int i = number % 2; i < kImages + number % 2; ++i) {
    status["images"].push_back(
        {{"names",
          {fmt::format("{}@sha256:{:064x}", image_name(i), i * 2654435761U), image_name(i) + ":1"}},
         {"sizeBytes", int64_t{100'000'000} * (kImages + 1 - i)}});
  }
  for (const std::string type : {"MemoryPressure", "DiskPressure", "PIDPressure", "Ready"}) {
    status["conditions"].push_back({{"type", type},
                                    {"status", type == "Ready" ? "True" : "False"},
                                    {"reason", "KubeletIsFine"},
                                    {"lastHeartbeatTime", "2026-01-01T00:00:00Z"}});
  }
}

void flesh_out_pod(Json& pod, const std::string& name) {
  Json& spec = pod["spec"];
  Json& container = spec["containers"][0];
  for (const char* key : {"name", "instance", "component", "part-of", "managed-by", "version"})
    pod["metadata"]["labels"][std::string("app.kubernetes.io/") + key] = "pretraining";
  pod["metadata"]["annotations"]["example.com/run"] = "https://runs.example.com/ml/" + name;
  container["command"] = {"torchrun", "--nproc-per-node=gpu", "train.py", "--config=/etc/0/run"};
  container["readinessProbe"] = {{"httpGet", {{"path", "/ready"}, {"port", 8080}}}};
  for (int i = 0; i < kVariables; ++i) {
    container["env"].push_back({{"name", fmt::format("TRAINER_SETTING_{}", i)},
                                {"value", fmt::format("/mnt/checkpoints/{}/shard-{}", name, i)}});
  }
  for (int i = 0; i < 4; ++i) {
    const std::string volume = fmt::format("settings-{}", i);
    spec["volumes"].push_back({{"name", volume}, {"configMap", {{"name", volume}}}});
    container["volumeMounts"].push_back(
        {{"name", volume}, {"mountPath", fmt::format("/etc/{}", i)}});
  }
  spec["tolerations"].push_back({{"key", "nvidia.com/gpu"}, {"operator", "Exists"}});
}

}  // namespace

std::string node_name(int number) { return fmt::format("gpu-node-{:05}", number); }

std::string node_json(int number, Detail detail, const std::string& pool) {
  const Json labels = {{"kubernetes.io/hostname", node_name(number)},
                       {"pool", pool},
                       {kBlock, std::to_string(number / 256)},
                       {kRack, std::to_string(number / 16)}};
  const Json size = {{"cpu", "64"}, {"memory", "512Gi"}, {"pods", "110"}, {"nvidia.com/gpu", 8}};
  Json node = {{"metadata", {{"name", node_name(number)}, {"labels", labels}}},
               {"status", {{"capacity", size}}}};
  if (detail == Detail::kRealistic) flesh_out_node(node, number);
  return node.dump();
}

std::string pod_json(const PodManifest& pod, Detail detail) {
  const Json resources = {
      {"requests", {{"cpu", fmt::format("{}m", pod.cpu_millis)}, {"memory", "32Gi"}}},
      {"limits", {{"nvidia.com/gpu", pod.gpus}}}};
  const Json container = {
      {"name", "main"}, {"image", image_name(0) + ":1"}, {"resources", resources}};
  Json object = {
      {"metadata", {{"name", pod.name}}},
      {"spec", {{"schedulerName", "platoon"}, {"containers", Json::array({container})}}}};
  for (int i = 0; i < pod.variables; ++i) {
    object["spec"]["containers"][0]["env"].push_back(
        {{"name", fmt::format("V{:03}", i)}, {"value", std::string(96, 'x')}});
  }
  if (!pod.node.empty()) object["spec"]["nodeName"] = pod.node;
  if (!pod.pool.empty()) object["spec"]["nodeSelector"]["pool"] = pod.pool;
  if (!pod.gang.empty()) {
    object["metadata"]["labels"]["platoon.sched/group"] = pod.gang;
    object["metadata"]["annotations"]["platoon.sched/min-members"] = std::to_string(pod.members);
  }
  if (!pod.part.empty()) object["metadata"]["labels"]["part"] = pod.part;
  if (detail == Detail::kRealistic) flesh_out_pod(object, pod.name);
  if (!pod.patch.empty()) object.merge_patch(Json::parse(pod.patch));
  return object.dump();
}

}  // namespace platoon::test
