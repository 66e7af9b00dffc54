#include "codec/json_text.h"

#include <nlohmann/json.hpp>

namespace platoon {
namespace {

nlohmann::json as_json(const DocValue& value) {
  if (value.is_null()) return nullptr;
  if (const auto flag = value.as_bool()) return *flag;
  if (const auto number = value.as_integer()) return *number;
  if (const auto number = value.as_double()) return *number;
  if (value.is_scalar()) return value.text;
  nlohmann::json all = value.is_map() ? nlohmann::json::object() : nlohmann::json::array();
  for (const DocValue& child : value.children) {
    if (value.is_map()) {
      all[child.key] = as_json(child);
    } else {
      all.push_back(as_json(child));
    }
  }
  return all;
}

}  // namespace

std::string json_text(const DocValue& value) {
  return as_json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace platoon
