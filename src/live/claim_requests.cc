#include "live/claim_requests.h"

#include <fmt/format.h>
#include <google/protobuf/unknown_field_set.h>

#include <nlohmann/json.hpp>

#include "kubeclient/lease.h"
#include "kubeclient/url.h"
#include "kubeclient/wire.h"
#include "model/images.h"

namespace platoon {
namespace {

using nlohmann::json;

json json_of(const NodeSelector& selector) {
  json terms = json::array();
  for (const NodeSelectorTerm& term : selector.terms) {
    json& added = terms.emplace_back(json::object());
    for (const auto& [name, list] :
         {std::pair("matchExpressions", &term.labels), {"matchFields", &term.fields}}) {
      for (const Requirement& r : *list)
        added[name].push_back({{"key", r.key}, {"operator", r.op}, {"values", r.values}});
    }
  }
  return {{"nodeSelectorTerms", terms}};
}

// A UUID that is derived from the write, so that a retry sends the same one.
std::string share_id(const ClaimWrite& write, size_t index) {
  const std::string seed = fmt::format("{} {}", write.key(), index);
  const std::string hex = fmt::format("{:016x}{:016x}", image_id(seed), image_id(seed + seed));
  return fmt::format("{}-{}-4{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3),
                     hex.substr(17, 3), hex.substr(20));
}

json json_of(const DeviceGrant& grant, const std::string& share) {
  json result = {{"request", grant.request},
                 {"driver", grant.driver},
                 {"pool", grant.pool},
                 {"device", grant.device}};
  if (grant.is_admin) result["adminAccess"] = true;
  if (grant.share) result["shareID"] = share;
  for (const auto& [name, amount] : grant.share.value_or(Capacities())) {
    result["consumedCapacity"][name] =
        amount % 1000 == 0 ? fmt::format("{}", amount / 1000) : fmt::format("{}m", amount);
  }
  for (const auto& [t, seconds] : grant.tolerations) {
    result["tolerations"].push_back(
        {{"key", t.key}, {"operator", t.op}, {"value", t.value}, {"effect", t.effect}});
    if (seconds) result["tolerations"].back()["tolerationSeconds"] = *seconds;
  }
  if (!grant.binding_conditions.empty()) result["bindingConditions"] = grant.binding_conditions;
  if (!grant.failure_conditions.empty())
    result["bindingFailureConditions"] = grant.failure_conditions;
  if (!grant.skipped_operations.empty()) result["skipNodeOperations"] = grant.skipped_operations;
  return result;
}

json status_of(const ClaimWrite& write) {
  json status = {{"reservedFor", nullptr}};
  for (const DeviceConsumer& consumer : write.consumers) {
    status["reservedFor"].push_back({{"apiGroup", consumer.api_group},
                                     {"resource", consumer.resource},
                                     {"name", consumer.name},
                                     {"uid", consumer.uid}});
  }
  if (write.frees) status.update({{"allocation", nullptr}, {"devices", nullptr}});
  if (!write.allocation) return status;
  json& allocation = status["allocation"];
  allocation = {{"devices", json::object()}};
  for (const DeviceGrant& grant : write.allocation->grants) {
    json& results = allocation["devices"]["results"];
    results.push_back(json_of(grant, share_id(write, results.size())));
    if (!grant.binding_conditions.empty())
      allocation["allocationTimestamp"] = kube::micro_time(std::chrono::system_clock::now());
  }
  for (const DeviceConfig& config : write.allocation->config) {
    const json opaque = json::parse(config.opaque_json, nullptr, /*allow_exceptions=*/false);
    allocation["devices"]["config"].push_back(
        {{"source", config.is_from_class ? "FromClass" : "FromClaim"},
         {"requests", config.requests},
         {"opaque", opaque.is_discarded() ? json() : opaque}});
  }
  if (write.allocation->nodes) allocation["nodeSelector"] = json_of(*write.allocation->nodes);
  return status;
}

std::string protobuf_field(int number, const std::string& bytes) {
  google::protobuf::UnknownFieldSet fields;
  fields.AddLengthDelimited(number, bytes);
  std::string encoded;
  fields.SerializeToString(&encoded);
  return encoded;
}

json new_claim(const ClaimWrite& write) {
  const DeviceConsumer& pod = write.consumers[0];
  const json owner = {{"apiVersion", "v1"},
                      {"kind", "Pod"},
                      {"name", pod.name},
                      {"uid", pod.uid},
                      {"controller", true}};
  json claim = {{"apiVersion", "resource.k8s.io/v1"},
                {"kind", "ResourceClaim"},
                {"metadata",
                 {{"name", write.name},
                  {"ownerReferences", json::array({owner})},
                  {"annotations", {{"resource.kubernetes.io/extended-resource-claim", "true"}}}}}};
  for (const auto& choices : write.wish.requests) {
    claim["spec"]["devices"]["requests"].push_back(
        {{"name", choices[0].name},
         {"exactly", {{"deviceClassName", choices[0].device_class}, {"count", choices[0].count}}}});
  }
  return claim;
}

}  // namespace

kube::Request to_claim_request(const ClaimWrite& write) {
  const auto send = [](const char* method, const std::string& path, const json& body) {
    return kube::Request{method, path, body.dump(-1, ' ', false, json::error_handler_t::replace),
                         method == std::string_view("POST") ? kube::kJson : kube::kMergePatch};
  };
  // All versions take the same patches, and claims are made only on servers that have v1.
  const std::string claims = fmt::format("/apis/{}/namespaces/{}/resourceclaims", write.api_version,
                                         kube::url_escape(write.ns));
  const std::string path = claims + '/' + kube::url_escape(write.name);
  switch (write.step) {
    case ClaimWrite::Step::kCreate:
      return send("POST", claims, new_claim(write));
    case ClaimWrite::Step::kProtect:
      return send(
          "PATCH", path,
          {{"metadata", {{"resourceVersion", write.version}, {"finalizers", write.finalizers}}}});
    case ClaimWrite::Step::kSetStatus:
      return send(
          "PATCH", path + "/status",
          {{"metadata", {{"resourceVersion", write.version}}}, {"status", status_of(write)}});
    case ClaimWrite::Step::kTellPod:
      break;
  }
  json status = {{"resourceClaimName", write.name}};
  for (const ExtendedRequest& request : write.mappings) {
    status["requestMappings"].push_back({{"containerName", request.container},
                                         {"resourceName", request.resource},
                                         {"requestName", request.request}});
  }
  const DeviceConsumer& pod = write.consumers[0];
  return send(
      "PATCH",
      fmt::format("/api/v1/namespaces/{}/pods/{}/status", kube::url_escape(write.ns),
                  kube::url_escape(pod.name)),
      {{"metadata", {{"uid", pod.uid}}}, {"status", {{"extendedResourceClaimStatus", status}}}});
}

kube::Request to_protobuf_protection(const ClaimWrite& write, const kube::Request& patch,
                                     const std::string& stored) {
  constexpr int kMetadata = 1;
  constexpr int kResourceVersion = 6;
  constexpr int kFinalizers = 14;
  // Of a field that comes twice, messages merge, lists add up, and otherwise the last counts.
  const std::string metadata = protobuf_field(kResourceVersion, write.version) +
                               protobuf_field(kFinalizers, write.finalizers.back());
  const std::string claim = std::string(kube::unwrap(stored)) + protobuf_field(kMetadata, metadata);
  return {.method = "PUT",
          .path = patch.path,
          .body = stored + protobuf_field(kube::wire::kEnvelopeContent, claim),
          .content_type = kube::kProtobuf,
          .may_send = patch.may_send};
}

}  // namespace platoon
