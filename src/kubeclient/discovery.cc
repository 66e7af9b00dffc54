#include "kubeclient/discovery.h"

#include <algorithm>

#include <fmt/core.h>

#include "codec/document.h"

namespace platoon::kube {

Result<std::vector<std::string>> Discovery::names_at(const std::string& path,
                                                     const std::stop_token& stop) {
  constexpr std::chrono::seconds kFreshFor(2);
  std::unique_lock lock(mutex_);
  Listing& listing = listings_[path];
  // Dozens of watchers ask at once. They share one request, or each would open a connection.
  const int answers = listing.answers;
  if (!answered_.wait(lock, stop, [&] { return !listing.is_asked; })) return fail("stopped");
  const auto now = std::chrono::steady_clock::now();
  if (listing.answers != answers || (listing.names && now < listing.asked_at + kFreshFor))
    return listing.names;
  listing.is_asked = true;
  lock.unlock();
  Result<std::vector<std::string>> names = ask(path, stop);
  lock.lock();
  listing.is_asked = false;
  if (!stop.stop_requested()) listing = {names, now, false, answers + 1};
  answered_.notify_all();
  return names;
}

Result<std::vector<std::string>> Discovery::ask(const std::string& path,
                                                const std::stop_token& stop) {
  const Response response = client_.send({.path = path}, stop);
  if (!response.ok()) return fail(response.describe());
  const Result<DocValue> document = parse_json_object(response.body, path);
  const DocValue* list =
      document ? document->find(path == "/apis" ? "groups" : "resources") : nullptr;
  if (list == nullptr) return fail(path + " is not a discovery document");

  std::vector<std::string> names;
  for (const DocValue& entry : list->children) {
    if (const DocValue* versions = entry.find("versions")) {
      for (const DocValue& version : versions->children)
        names.emplace_back(version.text_of("groupVersion"));
    } else {
      names.emplace_back(entry.text_of("name"));
    }
  }
  return names;
}

Result<std::string> Discovery::version_of(std::string_view group, std::string_view plural,
                                          const std::vector<std::string_view>& preferred,
                                          const std::vector<std::string_view>& refused,
                                          const std::stop_token& stop) {
  if (group.empty()) return "v1";
  const Result<std::vector<std::string>> all = names_at("/apis", stop);
  if (!all) return fail(all.error());
  std::vector<std::string_view> versions;
  for (const std::string_view name : *all) {
    const size_t slash = name.find('/');
    if (name.substr(0, slash) == group && std::ranges::count(refused, name.substr(slash + 1)) == 0)
      versions.push_back(name.substr(slash + 1));
  }
  std::ranges::stable_sort(versions, {}, [&](std::string_view version) {
    return std::ranges::find(preferred, version) - preferred.begin();
  });
  for (const std::string_view version : versions) {
    const auto resources = names_at(fmt::format("/apis/{}/{}", group, version), stop);
    if (!resources) return fail(resources.error());
    if (std::ranges::count(*resources, plural) > 0) return std::string(version);
  }
  return "";
}

}  // namespace platoon::kube
