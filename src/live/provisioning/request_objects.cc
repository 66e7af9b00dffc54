#include "live/provisioning/request_objects.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <zlib.h>

#include "codec/timestamp.h"
#include "live/provisioning/api_calls.h"
#include "model/integer.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr const char* kRequestLabel = "platoon.sched/request";
constexpr const char* kRequestId = "platoon.sched/request-for";
constexpr const char* kEarlierFailures = "platoon.sched/earlier-failures";
constexpr size_t kLongestMessage = 300;
constexpr Duration kFirstRetryPause = std::chrono::seconds(60);
constexpr Duration kLongestRetryPause = std::chrono::minutes(30);

// It fits a label, and the checksum of `whole` tells it from others that start the same.
std::string short_name(std::string text, const std::string& whole) {
  text.resize(std::min<size_t>(text.size(), 40));
  for (char& letter : text)
    letter = absl::ascii_isalnum(letter) ? absl::ascii_tolower(letter) : '-';
  return fmt::format("{}-{:08x}", text,
                     crc32_z(0, reinterpret_cast<const Bytef*>(whole.data()), whole.size()));
}

nlohmann::json metadata_for(const std::string& own_name, const RequestName& name,
                            const nlohmann::json& pod) {
  nlohmann::json owner = {{"apiVersion", "v1"},
                          {"kind", "Pod"},
                          {"name", text_in(pod, {"metadata", "name"})},
                          {"uid", text_in(pod, {"metadata", "uid"})}};
  for (const nlohmann::json& reference :
       pod.at("metadata").value("ownerReferences", nlohmann::json::array())) {
    if (!reference.value("controller", false)) continue;
    for (const char* key : {"apiVersion", "kind", "name", "uid"}) owner[key] = reference.at(key);
  }
  nlohmann::json metadata = {{"name", own_name},
                             {"ownerReferences", nlohmann::json::array({owner})}};
  metadata["labels"] = {{std::string(marks::kManagedBy), name.manager}, {kRequestLabel, name.name}};
  return metadata;
}

void add_requirements(nlohmann::json& term, const char* key, std::span<const Requirement> all) {
  for (const Requirement& one : all)
    term[key].push_back({{"key", one.key}, {"operator", one.op}, {"values", one.values}});
}

// Terms are alternatives, so each of the pod's goes with each of the pool's.
void confine_to(const NodeSelector& pool, nlohmann::json& spec) {
  nlohmann::json& terms =
      spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
          ["nodeSelectorTerms"];
  const nlohmann::json own =
      terms.empty() ? nlohmann::json::array({nlohmann::json::object()}) : std::move(terms);
  terms = nlohmann::json::array();
  for (const nlohmann::json& mine : own) {
    for (const NodeSelectorTerm& theirs : pool.terms) {
      terms.push_back(mine);
      add_requirements(terms.back(), "matchExpressions", theirs.labels);
      add_requirements(terms.back(), "matchFields", theirs.fields);
    }
  }
}

std::string template_name(const RequestName& name, size_t set) {
  return fmt::format("{}-{}", name.name, set);
}

}  // namespace

std::string manager_name(const std::string& lease) {
  return short_name(lease.substr(lease.find('/') + 1), lease);
}

RequestName::RequestName(const NodeRequest& request, const std::string& manager)
    : manager(manager),
      name(std::string(kRequestPrefix) + short_name(request.gang, manager + ' ' + request.id)) {}

nlohmann::json pod_template_for(const NodeRequest& request, const RequestName& name, size_t set,
                                const nlohmann::json& pod) {
  nlohmann::json spec = pod.at("spec");
  for (const char* key : {"nodeName", "ephemeralContainers", "schedulingGroup", "workloadRef"})
    spec.erase(key);
  for (const auto& [key, value] : request.sets[set].node_selector.entries())
    spec["nodeSelector"][std::string(key)] = std::string(value);
  for (const NodeSelector& pool : request.pools) confine_to(pool, spec);
  // An autoscaler knows topology only as the pods' affinity to each other.
  for (const std::string& key : request.shared_labels) {
    nlohmann::json term = {{"topologyKey", key}};
    term["labelSelector"]["matchLabels"][kRequestLabel] = name.name;
    spec["affinity"]["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"].push_back(
        term);
  }
  nlohmann::json object = {{"apiVersion", "v1"},
                           {"kind", "PodTemplate"},
                           {"metadata", metadata_for(template_name(name, set), name, pod)}};
  nlohmann::json& labels = object["template"]["metadata"]["labels"];
  labels = pod.at("metadata").value("labels", nlohmann::json::object());
  labels[kRequestLabel] = name.name;
  object["template"]["spec"] = std::move(spec);
  return object;
}

nlohmann::json provisioning_request_for(const NodeRequest& request, const RequestName& name,
                                        const ProvisioningClass& settings, int failures,
                                        const nlohmann::json& pod) {
  nlohmann::json object = {{"apiVersion", "autoscaling.x-k8s.io/v1"},
                           {"kind", "ProvisioningRequest"},
                           {"metadata", metadata_for(name.name, name, pod)}};
  object["metadata"]["annotations"] = {{kRequestId, request.id},
                                       {kEarlierFailures, std::to_string(failures)}};
  object["spec"]["provisioningClassName"] = settings.name;
  if (!settings.parameters.empty()) object["spec"]["parameters"] = settings.parameters;
  for (size_t set = 0; set < request.sets.size(); ++set) {
    nlohmann::json entry = {{"count", request.sets[set].count}};
    entry["podTemplateRef"]["name"] = template_name(name, set);
    object["spec"]["podSets"].push_back(std::move(entry));
  }
  return object;
}

std::string request_of_template(const nlohmann::json& object) {
  return text_in(object, {"metadata", "labels", kRequestLabel});
}

StoredRequest read_request(const nlohmann::json& object) {
  using State = RequestStatus::State;
  const auto failures =
      parse_integer(text_in(object, {"metadata", "annotations", kEarlierFailures}));
  StoredRequest stored{
      .id = text_in(object, {"metadata", "annotations", kRequestId}),
      .failures = static_cast<int>(std::clamp<int64_t>(failures.value_or(0), 0, 1000))};
  RequestStatus& status = stored.status;
  status.created =
      parse_timestamp(text_in(object, {"metadata", "creationTimestamp"})).value_or(Time());
  const nlohmann::json conditions =
      object.value("status", nlohmann::json::object()).value("conditions", nlohmann::json::array());
  // Conditions stay once they are set, so the last of these counts.
  for (const auto& [type, state] : {std::pair("Accepted", State::kPending),
                                    {"Provisioned", State::kProvisioned},
                                    {"BookingExpired", State::kExpired},
                                    {"CapacityRevoked", State::kFailed},
                                    {"Failed", State::kFailed}}) {
    for (const nlohmann::json& condition : conditions) {
      const bool is_true = text_in(condition, {"status"}) == "True";
      if (text_in(condition, {"type"}) != type || (!is_true && state != State::kProvisioned))
        continue;
      status.state = is_true ? state : State::kDelayed;
      const std::string message = text_in(condition, {"message"});
      status.message = shortened(
          printable(text_in(condition, {"reason"}) + (message.empty() ? "" : " (" + message + ')')),
          kLongestMessage);
      if (state < State::kExpired) continue;
      stored.retry_at =
          parse_timestamp(text_in(condition, {"lastTransitionTime"})).value_or(status.created) +
          std::min(kFirstRetryPause * (1 << std::min(stored.failures, 10)), kLongestRetryPause);
    }
  }
  return stored;
}

}  // namespace platoon
