#include "codec/tree_builder.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "codec/input_limits.h"

namespace platoon {
namespace {

using Type = DocValue::Type;

constexpr std::string_view kMergeKey = "<<";

// Estimates memory in units of one DocValue, so a long text counts as several values.
int64_t weight_of(const DocValue& value) {
  auto weight = static_cast<int64_t>(1 + (value.text.size() + value.key.size()) / sizeof(DocValue));
  for (const DocValue& child : value.children) weight += weight_of(child);
  return weight;
}

size_t depth_of(const DocValue& value) {
  size_t depth = 0;
  for (const DocValue& child : value.children) depth = std::max(depth, 1 + depth_of(child));
  return depth;
}

const DocValue* repeated_key(const DocValue& map) {
  const std::vector<DocValue>& members = map.children;
  std::set<std::string_view> seen;
  for (auto member = members.begin(); member != members.end(); ++member) {
    if (member->key == kMergeKey) continue;
    const bool repeats = members.size() > 16 ? !seen.insert(member->key).second
                                             : std::ranges::count(members.begin(), member,
                                                                  member->key, &DocValue::key) > 0;
    if (repeats) return &*member;
  }
  return nullptr;
}

}  // namespace

DocValue TreeBuilder::make(Type type, Place place) const {
  const int line = place.line + line_offset_;
  return {.type = type, .line = line, .column = place.column, .text_line = line};
}

bool TreeBuilder::scalar(Type type, std::string_view text, Place place, std::string_view anchor,
                         bool is_block) {
  DocValue value = make(type, place);
  value.text = text;
  value.text_line += is_block ? 1 : 0;
  return charge(1, value) && add(std::move(value), anchor);
}

bool TreeBuilder::begin(Type type, Place place, std::string_view anchor) {
  if (open_.size() >= limits::kDepth) {
    return refuse(place, fmt::format("nesting is deeper than the limit of {}", limits::kDepth));
  }
  bool streams = false;
  if (sink_->item && type == Type::kList && open_.size() == 1 && open_[0].has_key &&
      open_[0].key.text == "items") {
    const std::string_view kind = open_[0].value.text_of("kind");
    streams = kind.empty() || kind.ends_with("List");
  }
  open_.push_back({.value = make(type, place), .anchor = std::string(anchor), .streams = streams});
  return charge(1, open_.back().value);
}

bool TreeBuilder::end() {
  Open done = std::move(open_.back());
  open_.pop_back();
  return (!done.value.is_map() || finish_map(done.value)) &&
         add(std::move(done.value), done.anchor);
}

bool TreeBuilder::alias(std::string_view anchor, Place place) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    return refuse(place, fmt::format("the anchor {} is not defined", quote_text(anchor)));
  }
  const auto& [value, weight] = found->second;
  alias_allowance_ -= weight;
  object_values_ += weight;
  if (alias_allowance_ < -limits::kAliasValues || object_values_ > limits::kObjectValues) {
    return refuse(place, "aliases expand beyond the limit");
  }
  if (open_.size() + depth_of(value) > limits::kDepth) {
    return refuse(place, fmt::format("nesting is deeper than the limit of {}", limits::kDepth));
  }
  return add(value, "");
}

bool TreeBuilder::charge(int64_t values, const DocValue& at) {
  alias_allowance_ += values * limits::kAliasValuesPerValue;
  object_values_ += values;
  return object_values_ <= limits::kObjectValues ||
         refuse(at, fmt::format("an object has more than the limit of {} values",
                                limits::kObjectValues));
}

bool TreeBuilder::add(DocValue value, std::string_view anchor) {
  if (!anchor.empty()) {
    Anchored& anchored = anchors_[std::string(anchor)];
    const int64_t weight = weight_of(value);
    kept_values_ += weight - anchored.weight;
    if (kept_values_ > limits::kObjectValues)
      return refuse(value, "anchors and aliases expand beyond the limit");
    anchored = {value, weight};
  }
  if (open_.empty()) {
    anchors_.clear();
    object_values_ = 0;
    kept_values_ = 0;
    alias_allowance_ = 0;
    source_->start_object();
    return value.is_null() || deliver(sink_->document(std::move(value)));
  }
  Open& parent = open_.back();
  if (parent.value.is_map() && !parent.has_key) {
    if (value.is_map() || value.is_list()) return refuse(value, "a key must be plain text");
    parent.key = std::move(value);
    parent.has_key = true;
    return true;
  }
  if (parent.value.is_map()) {
    value.key = std::move(parent.key.text);
    value.line = parent.key.line;
    value.column = parent.key.column;
    parent.has_key = false;
  }
  if (parent.streams) {
    const std::string_view list_kind = open_[0].value.text_of("kind");
    source_->start_object();
    object_values_ = 0;
    if (value.is_null()) return true;
    if (!list_kind.empty() || value.find("kind") != nullptr) {
      return deliver(sink_->item(value, open_[0].value));
    }
    // The item's kind follows from the list's, which comes later in the file. Keep it until then.
    kept_values_ += weight_of(value) / 8;
    if (kept_values_ > limits::kObjectValues) return refuse(value, "too many items without a kind");
  }
  parent.value.children.push_back(std::move(value));
  return true;
}

bool TreeBuilder::finish_map(DocValue& map) {
  if (const DocValue* repeat = repeated_key(map)) {
    return refuse(*repeat, fmt::format("the key {} appears twice", quote_text(repeat->key)));
  }
  if (map.find(kMergeKey) == nullptr) return true;
  std::vector<DocValue> merged;
  std::vector<DocValue> members;
  for (DocValue& member : map.children) {
    if (member.key != kMergeKey) {
      members.push_back(std::move(member));
    } else if (member.is_list()) {
      std::ranges::move(member.children, std::back_inserter(merged));
    } else {
      merged.push_back(std::move(member));
    }
  }
  std::set<std::string> keys;
  for (const DocValue& member : members) keys.insert(member.key);
  for (DocValue& source : merged) {
    if (!source.is_map()) return refuse(source, "only maps can be merged with <<");
    for (DocValue& member : source.children) {
      if (keys.insert(member.key).second) members.push_back(std::move(member));
    }
  }
  map.children = std::move(members);
  return true;
}

bool TreeBuilder::deliver(const Result<void>& result) {
  if (!result) error_ = result.error();
  return result.has_value();
}

bool TreeBuilder::refuse(const DocValue& at, std::string_view cause) {
  return refuse(Place{at.line - line_offset_, at.column}, cause);
}

bool TreeBuilder::refuse(Place place, std::string_view cause) {
  if (!error_) {
    error_ =
        Error{fmt::format("{}:{}:{}: {}", name_, place.line + line_offset_, place.column, cause)};
  }
  return false;
}

}  // namespace platoon
