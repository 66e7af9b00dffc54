#include "model/node_selector.h"

#include <algorithm>

#include "model/integer.h"

namespace platoon {
namespace {

bool label_matches(const Requirement& requirement, const Labels& labels) {
  const auto& [key, op, values] = requirement;
  const std::optional<std::string_view> value = labels.find(key);
  if (op == "In" || op == "NotIn") {
    const bool listed = value && std::ranges::find(values, *value) != values.end();
    return !values.empty() && listed == (op == "In");
  }
  if (op == "Exists" || op == "DoesNotExist") {
    return values.empty() && value.has_value() == (op == "Exists");
  }
  if ((op != "Gt" && op != "Lt") || !value || values.size() != 1) return false;
  const std::optional<int64_t> actual = parse_integer(*value);
  const std::optional<int64_t> bound = parse_integer(values[0]);
  return actual && bound && (op == "Gt" ? *actual > *bound : *actual < *bound);
}

bool field_matches(const Requirement& requirement, std::string_view node_name) {
  const auto& [key, op, values] = requirement;
  if (key != "metadata.name" || values.size() != 1) return false;
  return op == (values[0] == node_name ? "In" : "NotIn");
}

}  // namespace

bool NodeSelectorTerm::matches(std::string_view node_name, const Labels& node_labels) const {
  if (labels.empty() && fields.empty()) return false;
  return std::ranges::all_of(labels, [&](auto& r) { return label_matches(r, node_labels); }) &&
         std::ranges::all_of(fields, [&](auto& r) { return field_matches(r, node_name); });
}

bool NodeSelector::matches(std::string_view node_name, const Labels& node_labels) const {
  return std::ranges::any_of(terms, [&](auto& t) { return t.matches(node_name, node_labels); });
}

}  // namespace platoon
