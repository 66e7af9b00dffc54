#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "kubeclient/client.h"
#include "kubeclient/url.h"
#include "model/marks.h"

namespace platoon {

// Blocking calls in JSON, for the objects that one installation manages.
struct ApiCalls {
  struct Reply {
    kube::Response response;
    nlohmann::json object = nlohmann::json::object();  // Empty unless the call has succeeded.

    bool ok() const { return !object.empty(); }
    bool is(int status) const { return response.status == status && !response.is_bare; }
  };

  Reply call(const std::string& method, const std::string& path,
             const nlohmann::json& body = {}) const {
    Reply reply{client.send(
        {.method = method,
         .path = path,
         .body = body.is_null()
                     ? ""
                     : body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
         .content_type = method == "PATCH" ? kube::kMergePatch : kube::kJson,
         .timeout = std::chrono::seconds(10),
         .may_send = may_write},
        stop)};
    reply.object = nlohmann::json::parse(reply.response.body, nullptr, /*allow_exceptions=*/false);
    if (!reply.response.ok() || !reply.object.is_object()) reply.object = nlohmann::json::object();
    return reply;
  }

  Reply list_own(const std::string& collection) const {
    return call("GET", collection + "?labelSelector=" +
                           kube::url_escape(std::string(marks::kManagedBy) + '=' + manager));
  }

  kube::Client& client;
  std::string manager;  // The value of its label.
  std::function<bool()> may_write;
  std::stop_token stop;
};

// Empty if there is no such text. `path` is a list of keys.
inline std::string text_in(const nlohmann::json& object,
                           std::initializer_list<std::string_view> path) {
  const nlohmann::json* at = &object;
  for (const std::string_view key : path) {
    const auto found = at->find(key);
    if (found == at->end()) return "";
    at = &*found;
  }
  return at->is_string() ? at->get<std::string>() : "";
}

}  // namespace platoon
