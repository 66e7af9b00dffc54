#include "agent/agent.h"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "kubeclient/url.h"
#include "model/text.h"

namespace platoon::agent {
namespace {

using Json = nlohmann::json;

// These intervals count polls. Links change only with the driver, and the node only if someone else
// edits it.
constexpr int kInventoryEvery = 300;
constexpr int kInventoryRetry = 5;
constexpr int kNodeReadEvery = 60;
// A kubelet that restarts keeps its pods, so the last report stands for a while.
constexpr int kKubeletPatience = 30;

constexpr std::chrono::seconds kRequestLimit(15);

}  // namespace

void Agent::run(const std::stop_token& stop) {
  do {
    refresh_inventory(stop);
    if (Clock::now() >= read_due_) read_numa_policy();
    Annotations wanted = survey();
    wanted.insert(numa_policy_.begin(), numa_policy_.end());
    if (stop.stop_requested()) break;
    const Result<void> published = read_node(stop).and_then([&] { return publish(wanted, stop); });
    if (!stop.stop_requested()) note("node", published ? "" : published.error().message);
  } while (kube::sleep_for(options_.interval, stop));
}

void Agent::refresh_inventory(const std::stop_token& stop) {
  if (!next_inventory_.valid()) {
    if (Clock::now() < inventory_due_) return;
    next_inventory_ = std::async(std::launch::async, read_inventory, options_.tools, stop);
  }
  if (next_inventory_.wait_for(options_.interval) != std::future_status::ready) return;
  Result<Inventory> inventory = next_inventory_.get();
  if (stop.stop_requested()) return;
  note("GPU links", inventory ? "" : inventory.error().message);
  inventory_due_ =
      Clock::now() + options_.interval * (inventory ? kInventoryEvery : kInventoryRetry);
  has_looked_ = true;
  if (inventory) inventory_ = *std::move(inventory);
}

Annotations Agent::survey() {
  // Indexes from before a reboot may be wrong now. The links stay: someone may have set them.
  if (!inventory_) return has_looked_ ? unknown_use() : Annotations();

  const Result<DeviceUse> use = ask_kubelet(options_.socket);
  kubelet_failures_ = use ? 0 : kubelet_failures_ + 1;
  Result<Annotations> report =
      use.and_then([&](const DeviceUse& known) { return use_annotations(*inventory_, known); });
  note("GPU use", report ? "" : report.error().message);
  if (use && !report) {
    inventory_due_ = std::min(inventory_due_, Clock::now() + options_.interval * kInventoryRetry);
  }

  Annotations wanted = link_annotations(*inventory_);
  const bool keeps_report = !use && has_reported_ && kubelet_failures_ <= kKubeletPatience;
  has_reported_ = report.has_value() || keeps_report;
  if (!keeps_report) wanted.merge(report.value_or(unknown_use()));
  return wanted;
}

void Agent::read_numa_policy() {
  if (options_.kubelet_config.empty()) return;
  const Result<Annotations> policy = numa_annotations(options_.kubelet_config);
  note("NUMA policy", policy ? "" : policy.error().message);
  numa_policy_ = policy.value_or(Annotations());
}

Result<void> Agent::read_node(const std::stop_token& stop) {
  if (Clock::now() < read_due_) return {};
  const kube::Response response = client_.send(
      {.path = "/api/v1/nodes/" + kube::url_escape(options_.node), .timeout = kRequestLimit}, stop);
  if (!response.ok()) return fail("cannot read it: " + response.describe());
  const Json node = Json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  const Json::json_pointer annotations("/metadata/annotations");
  on_node_.clear();
  if (node.is_object() && node.contains(annotations)) {
    for (const auto& entry : node[annotations].items()) {
      if (entry.value().is_string()) on_node_[entry.key()] = entry.value();
    }
  }
  read_due_ = Clock::now() + options_.interval * kNodeReadEvery;
  return {};
}

Result<void> Agent::publish(const Annotations& wanted, const std::stop_token& stop) {
  Json changes = Json::object();
  for (const auto& [key, value] : wanted) {
    const auto found = on_node_.find(key);
    if (found == on_node_.end() ? !value : found->second == value) continue;
    changes[key] = value ? Json(*value) : Json();
  }
  if (changes.empty()) return {};

  const Json patch = {{"metadata", {{"annotations", changes}}}};
  const kube::Response response =
      client_.send({.method = "PATCH",
                    .path = "/api/v1/nodes/" + kube::url_escape(options_.node),
                    .body = patch.dump(-1, ' ', false, Json::error_handler_t::replace),
                    .content_type = kube::kMergePatch,
                    .accept_protobuf = true,
                    .timeout = kRequestLimit},
                   stop);
  if (!response.ok()) {
    read_due_ = {};
    return fail("cannot patch it: " + response.describe());
  }
  for (const auto& [key, value] : wanted) {
    if (changes.contains(key)) spdlog::info("{} {}", value ? "set" : "removed", key);
    if (value) {
      on_node_[key] = *value;
    } else {
      on_node_.erase(key);
    }
  }
  return {};
}

void Agent::note(const std::string& topic, const std::string& problem) {
  if (problems_[topic] == problem) return;
  problems_[topic] = problem;
  if (problem.empty()) {
    spdlog::info("{}: working again", topic);
  } else {
    spdlog::warn("{}: {}", topic, printable(problem));
  }
}

}  // namespace platoon::agent
