#include "cli/output_format.h"

#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>

namespace platoon {
namespace {

// yaml-cpp leaves out quotes wherever the syntax allows, and then `no`, `1e3` or `1:30` read back
// as booleans and numbers. So only names that no reader takes for another type go without them.
void emit_string(YAML::Emitter& out, const std::string& text) {
  static const RE2 kName("[A-Za-z][-A-Za-z0-9_./]*");
  static const RE2 kKeyword("(?i)y|n|yes|no|on|off|true|false|null");
  // yaml-cpp escapes these only along with all that is not ASCII. YAML forbids the first, and
  // version 1.1 takes the others for line breaks.
  static const RE2 kNeedsEscape(R"([\x7F\x{2028}\x{2029}])");
  if (!RE2::FullMatch(text, kName) || RE2::FullMatch(text, kKeyword)) out << YAML::DoubleQuoted;
  if (RE2::PartialMatch(text, kNeedsEscape)) out << YAML::EscapeNonAscii;
  out << text;
}

void emit(YAML::Emitter& out, const nlohmann::ordered_json& value) {
  if (value.is_structured() && value.empty()) out << YAML::Flow;
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& member : value.items()) {
      emit_string(out, member.key());
      emit(out, member.value());
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const nlohmann::ordered_json& item : value) emit(out, item);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    emit_string(out, value.get_ref<const std::string&>());
  } else if (value.is_null()) {
    out << YAML::LowerNull << YAML::Null;
  } else {
    std::string text = value.dump();
    // Without a point, YAML 1.1 reads 1e-05 as a string.
    if (value.is_number_float() && text.find('.') == std::string::npos)
      text.insert(text.find('e'), ".0");
    out << text;
  }
}

}  // namespace

std::string render(OutputFormat format, const std::function<std::string()>& plain,
                   const std::function<std::string()>& json) {
  if (format == OutputFormat::kPlain) return plain();
  return format == OutputFormat::kJson ? json() : json_to_yaml(json());
}

std::string json_to_yaml(std::string_view json) {
  YAML::Emitter out;
  emit(out, nlohmann::ordered_json::parse(json));
  return std::string(out.c_str(), out.size()) + '\n';
}

}  // namespace platoon
