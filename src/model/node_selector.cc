#include "model/node_selector.h"

#include <algorithm>

#include "model/integer.h"
#include "model/pod_affinity.h"

namespace platoon {
namespace {

bool field_matches(const Requirement& requirement, std::string_view node_name) {
  const auto& [key, op, values] = requirement;
  if (key != "metadata.name" || values.size() != 1) return false;
  return op == (values[0] == node_name ? "In" : "NotIn");
}

const Requirement* allowed_values(const std::vector<Requirement>& all, std::string_view key) {
  const auto found = std::ranges::find_if(
      all, [&](const Requirement& one) { return one.key == key && one.op == "In"; });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

bool Requirement::matches(const Labels& labels) const {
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

bool NodeSelectorTerm::matches(std::string_view node_name, const Labels& node_labels) const {
  if (labels.empty() && fields.empty()) return false;
  return std::ranges::all_of(labels, [&](auto& r) { return r.matches(node_labels); }) &&
         std::ranges::all_of(fields, [&](auto& r) { return field_matches(r, node_name); });
}

bool NodeSelector::matches(std::string_view node_name, const Labels& node_labels) const {
  return std::ranges::any_of(terms, [&](auto& t) { return t.matches(node_name, node_labels); });
}

std::optional<Hosts> NodeSelector::only_hosts() const {
  Hosts hosts;
  for (const NodeSelectorTerm& term : terms) {
    const Requirement* list = allowed_values(term.fields, "metadata.name");
    if (list == nullptr) list = allowed_values(term.labels, kHostname);
    if (list == nullptr) return std::nullopt;
    hosts.insert(hosts.end(), list->values.begin(), list->values.end());
  }
  return hosts;
}

// Node selectors have the same operators, and two more that compare numbers.
bool LabelSelector::matches(const Labels& candidate) const {
  return candidate.contains_all(labels) && std::ranges::all_of(requirements, [&](auto& r) {
           return r.op != "Gt" && r.op != "Lt" && r.matches(candidate);
         });
}

}  // namespace platoon
