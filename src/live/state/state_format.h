#pragma once

// What all stored states have in common.

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "model/result.h"
#include "model/time.h"

namespace platoon {

inline constexpr size_t kMostStateBytes = size_t{512} << 10;

inline int64_t unix_seconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

inline std::optional<Time> stored_time(const nlohmann::json& value) {
  constexpr uint64_t kLatest = uint64_t{1} << 36;
  if (!value.is_number_unsigned() || value.get<uint64_t>() > kLatest) return std::nullopt;
  return Time(std::chrono::seconds(value.get<int64_t>()));
}

inline std::string state_text(const nlohmann::json& state) {
  return state.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

inline Result<nlohmann::json> read_state(std::string_view text, int version) {
  nlohmann::json all = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!all.is_object() || !all["version"].is_number_integer())
    return fail("it is not a JSON object with a version");
  if (all["version"] != version)
    return fail(fmt::format("it has version {}, and this platoon reads {}", all["version"].dump(),
                            version));
  return Result<nlohmann::json>(tl::in_place, std::move(all));
}

}  // namespace platoon
