#include "live/state/config_maps.h"

#include <nlohmann/json.hpp>

#include "kubeclient/url.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr std::chrono::seconds kStateTimeout(5);
constexpr const char* kStateKey = "state.json";
constexpr const char* kTopicLabel = "platoon.sched/state";

nlohmann::json body_of(const kube::Response& response) {
  return nlohmann::json::parse(response.body, nullptr, /*allow_exceptions=*/false);
}

std::string string_at(const nlohmann::json& object, const std::string& pointer) {
  const nlohmann::json::json_pointer place(pointer);
  return object.is_object() && object.contains(place) && object[place].is_string()
             ? object[place].get<std::string>()
             : "";
}

}  // namespace

std::string StateMap::title() const {
  return printable("ConfigMap " + scheduler_.ns + '/' + name());
}

std::string StateMap::collection() const {
  return "/api/v1/namespaces/" + kube::url_escape(scheduler_.ns) + "/configmaps";
}

Result<StateMap::Stored> StateMap::read(const std::stop_token& stop) const {
  const kube::Response response = client_.send(
      {.path = collection() + '/' + kube::url_escape(name()), .timeout = kStateTimeout}, stop);
  if (response.status == 404 && !response.is_bare) return Stored();
  if (!response.ok()) return fail("cannot read it: " + response.describe());
  const nlohmann::json object = body_of(response);
  return Stored{string_at(object, std::string("/data/") + kStateKey),
                string_at(object, "/metadata/resourceVersion")};
}

Result<std::string> StateMap::write(const Stored& state,
                                    const std::function<bool()>& may_write) const {
  const nlohmann::json object = {
      {"metadata",
       {{"name", name()}, {"resourceVersion", state.version}, {"labels", {{kTopicLabel, topic_}}}}},
      {"data", {{kStateKey, state.text}}}};
  const bool is_new = state.version.empty();
  const kube::Response response =
      client_.send({.method = is_new ? "POST" : "PUT",
                    .path = is_new ? collection() : collection() + '/' + kube::url_escape(name()),
                    .body = object.dump(),
                    .timeout = kStateTimeout,
                    .may_send = may_write});
  if (!response.ok()) return fail("cannot write it: " + response.describe());
  return string_at(body_of(response), "/metadata/resourceVersion");
}

Result<std::vector<SchedulerName>> schedulers_with(kube::Client& client, const std::string& topic) {
  const kube::Response response =
      client.send({.path = "/api/v1/configmaps?labelSelector=" +
                           kube::url_escape(kTopicLabel + ('=' + topic))});
  if (!response.ok()) return fail("cannot list ConfigMaps: " + response.describe());
  nlohmann::json list = body_of(response);
  std::vector<SchedulerName> found;
  if (!list.is_object()) return found;
  for (const nlohmann::json& item : list["items"]) {
    const std::string name = string_at(item, "/metadata/name");
    if (name.ends_with('-' + topic)) {
      found.push_back(
          {string_at(item, "/metadata/namespace"), name.substr(0, name.size() - topic.size() - 1)});
    }
  }
  return found;
}

}  // namespace platoon
