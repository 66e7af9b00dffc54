#include "harness/live_cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/settings.h"

namespace platoon::test {

using Json = nlohmann::json;

LiveCluster::LiveCluster(ControlPlane& plane) : plane_(plane) {
  static int count = 0;
  ns_ = fmt::format("test-{}", ++count);
  call("POST", "/api/v1/namespaces", Json{{"metadata", {{"name", ns_}}}}.dump());
}

LiveCluster::~LiveCluster() {
  const auto send = [this](const kube::Request& request) { return plane_.client().send(request); };
  send({"DELETE", pods_path() + "?gracePeriodSeconds=0"});
  try {
    // The Job controller's finalizers would keep them.
    for (const auto& [name, pod] : pods()) {
      send({"PATCH", pods_path() + '/' + name, R"({"metadata": {"finalizers": null}})",
            kube::kMergePatch});
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cannot clean up: %s\n", error.what());
  }
  send({"DELETE", "/apis/batch/v1/namespaces/" + ns_ + "/jobs?propagationPolicy=Background"});
  send({"DELETE", "/api/v1/nodes"});
  send({"DELETE", "/api/v1/namespaces/kube-system/configmaps?labelSelector=platoon.sched/state"});
}

std::string LiveCluster::call(const std::string& method, const std::string& path,
                              const std::string& body) {
  kube::Response response = plane_.client().send(
      {method, path, body, method == "PATCH" ? kube::kMergePatch : kube::kJson});
  if (!response.ok())
    throw std::runtime_error(method + ' ' + path + ": " + response.error + '\n' + body);
  return std::move(response.body);
}

void LiveCluster::apply(const std::string& yaml) {
  plane_.kubectl(
      {"apply", "--validate=false", "-n", ns_, "-f", folder_.write("objects.yaml", yaml)});
}

void LiveCluster::add_node(const std::string& name, int gpus, const std::string& patch) {
  const Json size = {{"cpu", "64"}, {"memory", "512Gi"}, {"pods", "110"}, {"nvidia.com/gpu", gpus}};
  Json node = {{"metadata", {{"name", name}, {"labels", {{"kubernetes.io/hostname", name}}}}},
               {"status", {{"capacity", size}}}};
  node.merge_patch(Json::parse(patch));
  call("POST", "/api/v1/nodes", node.dump());
}

void LiveCluster::add_nodes(int count) {
  for (int i = 1; i <= count; ++i) add_node(fmt::format("n{}", i));
}

void LiveCluster::add_pod(const PodPlan& pod) {
  const Json container = {{"name", "main"},
                          {"image", "train"},
                          {"resources", {{"limits", {{"nvidia.com/gpu", pod.gpus}}}}}};
  Json object = {
      {"metadata", {{"name", pod.name}}},
      {"spec", {{"schedulerName", "platoon"}, {"containers", Json::array({container})}}}};
  object.merge_patch(Json::parse(pod.patch));
  call("POST", pods_path(), object.dump());
}

void LiveCluster::add_gang(const std::string& name, int members, int gpus) {
  const Json marks = {
      {"metadata",
       {{"labels", {{"platoon.sched/group", name}}},
        {"annotations", {{"platoon.sched/min-members", std::to_string(members)}}}}}};
  for (int i = 0; i < members; ++i) add_pod({fmt::format("{}-{}", name, i), gpus, marks.dump()});
}

void LiveCluster::delete_pod(const std::string& name) {
  call("DELETE", pods_path() + '/' + name + "?gracePeriodSeconds=0");
}

std::map<std::string, LivePod> LiveCluster::pods() {
  std::map<std::string, LivePod> found;
  Json list = Json::parse(call("GET", pods_path()));
  for (Json& item : list["items"]) {
    Json& metadata = item["metadata"];
    LivePod& pod =
        found[metadata["name"]] = {.uid = metadata["uid"],
                                   .node = item["spec"].value("nodeName", ""),
                                   .version = metadata["resourceVersion"],
                                   .terminating = metadata.contains("deletionTimestamp")};
    for (const Json& condition : item["status"]["conditions"]) {
      if (condition["type"] != "PodScheduled") continue;
      pod.reason = condition.value("reason", "");
      pod.message = condition.value("message", "");
    }
  }
  return found;
}

int LiveCluster::bound(const std::string& name_prefix) {
  return static_cast<int>(std::ranges::count_if(pods(), [&](const auto& entry) {
    return entry.first.starts_with(name_prefix) && !entry.second.node.empty();
  }));
}

std::vector<std::string> LiveCluster::events(const std::string& name, const std::string& reason) {
  std::vector<std::string> notes;
  Json list = Json::parse(call("GET", "/apis/events.k8s.io/v1/events"));
  for (Json& event : list["items"]) {
    const Json& object = event["regarding"];
    if (object["name"] == name && object.value("namespace", ns_) == ns_ &&
        event["reason"] == reason) {
      notes.push_back(event["note"]);
    }
  }
  return notes;
}

std::unique_ptr<Process> LiveCluster::start_platoon(const std::vector<std::string>& flags) {
  std::vector<std::string> command = {binary_path("platoon"), "run", "--listen=127.0.0.1:0"};
  if (const int percent = setting("PLATOON_UNSTEADY", 0); percent > 0 && !proxy_)
    proxy_.emplace(plane_, UnsteadyProxy::Options{percent, std::hash<std::string>()(ns_)});
  for (const std::string& flag :
       {"--kubeconfig=" + (proxy_ ? proxy_->kubeconfig() : plane_.kubeconfig()),
        std::string("--leader-elect=false")}) {
    const std::string name = flag.substr(0, flag.find('='));
    if (std::ranges::none_of(flags,
                             [&](const std::string& given) { return given.starts_with(name); })) {
      command.push_back(flag);
    }
  }
  command.insert(command.end(), flags.begin(), flags.end());
  return std::make_unique<Process>(command);
}

int port_of(const Process& platoon) {
  const std::string mark = "listening on 127.0.0.1:";
  if (!platoon.logs(mark)) throw std::runtime_error("platoon did not start: " + platoon.errors());
  const std::string log = platoon.errors();
  return std::stoi(log.substr(log.find(mark) + mark.size()));
}

kube::Response http_get(int port, const std::string& path) {
  return kube::Client::create({.server = {.tls = false, .host = "127.0.0.1", .port = port}})
      .value()
      ->send({.path = path});
}

}  // namespace platoon::test
