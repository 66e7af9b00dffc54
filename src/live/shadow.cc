#include "live/shadow.h"

#include <nlohmann/json.hpp>

namespace platoon {

void Shadow::would_bind(const Bind& bind) {
  constexpr size_t kMostKept = 10'000;
  const std::lock_guard lock(mutex_);
  if (entries_.insert_or_assign(bind.pod.uid, Entry{bind}).second) order_.push_back(bind.pod.uid);
  if (order_.size() <= kMostKept) return;
  entries_.erase(order_.front());
  order_.pop_front();
}

std::optional<std::string> Shadow::observe(const Pod& pod) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(pod.uid);
  if (found == entries_.end() || pod.node_name.empty() || !found->second.actual.empty())
    return std::nullopt;
  found->second.actual = pod.node_name;
  return found->second.bind.node;
}

std::string Shadow::json() const {
  using Json = nlohmann::ordered_json;
  Json placements = Json::array();
  const std::lock_guard lock(mutex_);
  for (const std::string& uid : order_) {
    const auto& [bind, actual] = entries_.at(uid);
    Json& entry = placements.emplace_back(Json{{"pod", bind.pod.key()}, {"node", bind.node}});
    if (!bind.pod.group.empty()) entry["group"] = bind.pod.group;
    if (!actual.empty()) entry["actualNode"] = actual;
  }
  return Json{{"placements", std::move(placements)}}.dump(2, ' ', false,
                                                          Json::error_handler_t::replace) +
         '\n';
}

}  // namespace platoon
