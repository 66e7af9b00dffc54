#pragma once

// The forms in which a command prints its result, as `-o` chooses them.

#include <functional>
#include <string>
#include <string_view>

namespace platoon {

// kPlain is the form for people, which a command calls "table" or "text".
enum class OutputFormat { kPlain, kJson, kYaml };

inline OutputFormat output_format(std::string_view name) {
  if (name == "json") return OutputFormat::kJson;
  return name == "yaml" ? OutputFormat::kYaml : OutputFormat::kPlain;
}

// Calls one of the two writers. YAML is made from the JSON, so both always hold the same value.
std::string render(OutputFormat format, const std::function<std::string()>& plain,
                   const std::function<std::string()>& json);

// `json` must be valid. The result has the same value in readers of YAML 1.1 and of YAML 1.2.
std::string json_to_yaml(std::string_view json);

}  // namespace platoon
