#include "kubeclient/discovery.h"

#include "codec/document.h"

namespace platoon::kube {

std::optional<bool> Discovery::serves(const std::string& api_version, const std::stop_token& stop) {
  constexpr std::chrono::seconds kFreshFor(2);
  const auto now = std::chrono::steady_clock::now();
  {
    const std::lock_guard lock(mutex_);
    if (asked_at_ && now < *asked_at_ + kFreshFor) return api_versions_.contains(api_version);
  }
  const Response response = client_.send({.path = "/apis"}, stop);
  const Result<DocValue> list = parse_json_object(response.body, "/apis");
  const DocValue* groups = response.ok() && list ? list->find("groups") : nullptr;
  if (groups == nullptr) return std::nullopt;

  const std::lock_guard lock(mutex_);
  api_versions_.clear();
  for (const DocValue& group : groups->children) {
    const DocValue* versions = group.find("versions");
    for (size_t i = 0; versions != nullptr && i < versions->children.size(); ++i)
      api_versions_.emplace(versions->children[i].text_of("groupVersion"));
  }
  asked_at_ = now;
  return api_versions_.contains(api_version);
}

}  // namespace platoon::kube
