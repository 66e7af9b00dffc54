#include "live/requests.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>

#include "kubeclient/lease.h"
#include "kubeclient/url.h"
#include "live/claim_requests.h"
#include "live/group_requests.h"
#include "model/marks.h"
#include "model/text.h"

namespace platoon {
namespace {

using Json = nlohmann::json;

constexpr size_t kLongestNote = 1024;
constexpr size_t kLongestInstance = 128;

std::string text_of(const Json& body) {
  return body.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Quotes a JSON string. Binds and events are nearly all the writes, so for speed their bodies are
// formatted as text.
std::string as_json(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  return std::ranges::all_of(text, is_plain) ? fmt::format("\"{}\"", text) : text_of(text);
}

std::string path_of(const PodRef& pod) {
  return fmt::format("/api/v1/namespaces/{}/pods/{}", kube::url_escape(pod.ns),
                     kube::url_escape(pod.name));
}

// The pod's name and a number that rises, as client-go names events.
std::string event_name(const EventWrite& event) {
  static std::atomic<int64_t> count;
  std::string name = event.regarding.name.substr(0, 230);
  name.erase(name.find_last_not_of("-.") + 1);
  return fmt::format("{}.{:x}", name, event.time.time_since_epoch().count() * 1000 + count++);
}

std::string annotations_for(int started_with) {
  return fmt::format(R"("annotations":{{"{}":"{}"}})", marks::kStartedWith, started_with);
}

struct Encoder {
  const std::string& instance;

  kube::Request operator()(const Bind& bind) const {
    // The server copies a binding's annotations to the pod.
    const std::string note = bind.started_with == 0 ? "" : ',' + annotations_for(bind.started_with);
    return {
        "POST", path_of(bind.pod) + "/binding",
        fmt::format(R"({{"apiVersion":"v1","kind":"Binding","metadata":{{"name":{},"uid":{}{}}},)"
                    R"("target":{{"kind":"Node","name":{}}}}})",
                    as_json(bind.pod.name), as_json(bind.pod.uid), note, as_json(bind.node))};
  }

  // The status subresource takes annotations too, so platoon needs no right to change a pod's spec.
  kube::Request operator()(const StartNote& note) const {
    return {"PATCH", path_of(note.pod) + "/status",
            fmt::format(R"({{"metadata":{{"uid":{},{}}}}})", as_json(note.pod.uid),
                        annotations_for(note.started_with)),
            kube::kMergePatch};
  }

  kube::Request operator()(const NoticeWrite& notice) const {
    Json body = {{"metadata", {{"uid", notice.pod.uid}}}};
    body["metadata"]["annotations"][std::string(marks::kEvictAt)] =
        notice.evict_at == Time::min() ? Json() : Json(time_text(notice.evict_at));
    return {"PATCH", path_of(notice.pod) + "/status", text_of(body), kube::kMergePatch};
  }

  kube::Request operator()(const OwnerCheck& check) const {
    const std::string key = check.key.substr(check.key.find(':') + 1);
    const size_t plural = check.path.rfind('/');
    return {.path = fmt::format("{}/namespaces/{}{}/{}", check.path.substr(0, plural),
                                kube::url_escape(key.substr(0, key.find('/'))),
                                check.path.substr(plural),
                                kube::url_escape(key.substr(key.find('/') + 1)))};
  }

  kube::Request operator()(const Preparation& write) const { return std::visit(*this, write); }
  kube::Request operator()(const ClaimWrite& write) const { return to_claim_request(write); }

  kube::Request operator()(const EvictionWrite& write) const {
    const PodRef& pod = write.victim.pod;
    Json body = {{"apiVersion", "policy/v1"},
                 {"kind", "Eviction"},
                 {"metadata", {{"name", pod.name}, {"namespace", pod.ns}}},
                 {"deleteOptions", {{"preconditions", {{"uid", pod.uid}}}}}};
    // Admission webhooks see only the query's, and would act on an eviction that they take for
    // real.
    if (write.is_dry_run) body["deleteOptions"]["dryRun"] = Json::array({"All"});
    return {.method = "POST",
            .path = path_of(pod) + (write.is_dry_run ? "/eviction?dryRun=All" : "/eviction"),
            .body = text_of(body),
            .retries_throttled = false};
  }

  kube::Request operator()(const GroupStatusWrite& write) const { return to_group_request(write); }

  kube::Request operator()(const VolumeWrite& write) const {
    Json body = {{"metadata", {{"resourceVersion", write.version}}}};
    if (write.volume.empty()) {
      body["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] = write.node;
      return {"PATCH",
              fmt::format("/api/v1/namespaces/{}/persistentvolumeclaims/{}",
                          kube::url_escape(write.ns), kube::url_escape(write.claim)),
              text_of(body), kube::kMergePatch};
    }
    body["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] = "yes";
    body["spec"]["claimRef"] = {{"apiVersion", "v1"},
                                {"kind", "PersistentVolumeClaim"},
                                {"namespace", write.ns},
                                {"name", write.claim},
                                {"uid", write.claim_uid}};
    return {"PATCH", "/api/v1/persistentvolumes/" + kube::url_escape(write.volume), text_of(body),
            kube::kMergePatch};
  }

  kube::Request operator()(const ConditionWrite& write) const {
    Json condition = {{"type", "PodScheduled"},
                      {"status", "False"},
                      {"reason", to_string(write.status.reason)},
                      {"message", write.status.message}};
    if (write.is_first) {
      condition["lastTransitionTime"] = kube::micro_time(std::chrono::system_clock::now());
    }
    const Json body = {{"metadata", {{"uid", write.pod.uid}, {"resourceVersion", write.version}}},
                       {"status",
                        {{"conditions", Json::array({condition})},
                         {"nominatedNodeName",
                          write.nominated_node.empty() ? Json() : Json(write.nominated_node)}}}};
    return {"PATCH", path_of(write.pod) + "/status", text_of(body), kube::kStrategicMergePatch};
  }

  kube::Request operator()(const EventWrite& event) const {
    const ObjectRef& object = event.regarding;
    std::string body = fmt::format(
        R"({{"apiVersion":"events.k8s.io/v1","kind":"Event","metadata":{{"name":{}}},)"
        R"("eventTime":"{}","type":"{}","reason":{},"action":{},"note":{},)"
        R"("reportingController":{},"reportingInstance":{},)"
        R"("regarding":{{"apiVersion":{},"kind":{},"namespace":{},"name":{},"uid":{}}}}})",
        as_json(event_name(event)), kube::micro_time(event.time),
        event.is_warning ? "Warning" : "Normal", as_json(event.reason), as_json(event.action),
        as_json(shortened(printable(event.note), kLongestNote)), as_json(event.controller),
        as_json(shortened(instance, kLongestInstance)), as_json(object.api_version),
        as_json(object.kind), as_json(object.ns), as_json(object.name), as_json(object.uid));
    return {"POST",
            "/apis/events.k8s.io/v1/namespaces/" +
                (object.ns.empty() ? "default" : kube::url_escape(object.ns)) + "/events",
            std::move(body)};
  }
};

}  // namespace

kube::Request to_request(const Write& write, const std::string& instance) {
  kube::Request request = std::visit(Encoder{instance}, write);
  // The answer's body is not read, and protobuf is cheaper for the server to write.
  request.accept_protobuf = true;
  return request;
}

}  // namespace platoon
