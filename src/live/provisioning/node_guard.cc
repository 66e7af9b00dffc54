#include "live/provisioning/node_guard.h"

#include <spdlog/spdlog.h>

#include "model/text.h"

namespace platoon {
namespace {

constexpr std::array kProtections = {"cluster-autoscaler.kubernetes.io/scale-down-disabled",
                                     "karpenter.sh/do-not-disrupt"};
constexpr const char* kProtectedWith = "platoon.sched/protected-with";

nlohmann::json protection_for(const nlohmann::json& node) {
  nlohmann::json annotations;
  std::string own;
  for (const char* key : kProtections) {
    if (!text_in(node, {"metadata", "annotations", key}).empty()) continue;
    annotations[key] = "true";
    own.append(own.empty() ? "" : ",").append(key);
  }
  annotations[kProtectedWith] = own;
  return annotations;
}

nlohmann::json release_for(const nlohmann::json& node) {
  const std::string own = text_in(node, {"metadata", "annotations", kProtectedWith});
  nlohmann::json annotations = {{kProtectedWith, nullptr}};
  for (const char* key : kProtections) {
    // Another value is somebody's later word.
    if (own.find(key) != std::string::npos &&
        text_in(node, {"metadata", "annotations", key}) == "true")
      annotations[key] = nullptr;
  }
  return annotations;
}

}  // namespace

bool NodeGuard::protect_only(const std::set<std::string>& held) {
  if (!guarded_) {
    const ApiCalls::Reply listed = api_.list_own("/api/v1/nodes");
    if (!listed.ok()) return false;
    guarded_.emplace();
    for (const nlohmann::json& node : listed.object.value("items", nlohmann::json::array()))
      guarded_->insert(text_in(node, {"metadata", "name"}));
  }
  for (const std::string& name : held) {
    guarded_->insert(name);
    if (!certain_.contains(name) && change(name, true)) certain_.insert(name);
  }
  std::erase_if(certain_, [&](const std::string& name) { return !held.contains(name); });
  std::erase_if(*guarded_, [&](const std::string& name) {
    return !held.contains(name) && change(name, false);
  });
  return certain_ == *guarded_;
}

bool NodeGuard::change(const std::string& name, bool protects) {
  const std::string path = "/api/v1/nodes/" + kube::url_escape(name);
  ApiCalls::Reply reply = api_.call("GET", path);
  if (reply.ok()) {
    const std::string manager = text_in(reply.object, {"metadata", "labels", marks::kManagedBy});
    if (protects ? !manager.empty() : manager != api_.manager) return true;
    nlohmann::json metadata = {
        {"resourceVersion", text_in(reply.object, {"metadata", "resourceVersion"})},
        {"annotations", protects ? protection_for(reply.object) : release_for(reply.object)}};
    metadata["labels"][std::string(marks::kManagedBy)] =
        protects ? nlohmann::json(api_.manager) : nlohmann::json();
    reply = api_.call("PATCH", path, {{"metadata", metadata}});
  }
  if (reply.ok() || reply.is(404)) return true;
  if (!reply.is(409) && !api_.stop.stop_requested() &&
      std::exchange(last_complaint_, reply.response.status) != reply.response.status) {
    spdlog::warn("cannot {} the node {}: {}", protects ? "protect" : "release", printable(name),
                 reply.response.describe());
  }
  return false;
}

}  // namespace platoon
