#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "model/time.h"

namespace platoon::console {

using Json = nlohmann::json;

// In seconds since 1970. Null for none, and for the two ends of time.
inline Json json_of(std::optional<Time> time) {
  if (!time || *time == Time::min() || *time == Time::max()) return nullptr;
  return std::chrono::duration<double>(time->time_since_epoch()).count();
}

inline std::string text_of(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace platoon::console
