#include "cel/value.h"

#include <algorithm>

#include "cel/budget.h"

namespace platoon::cel {
namespace {

__int128_t wide(const Value& integer) {
  if (integer.is(Type::kInt)) return integer.as<int64_t>();
  return integer.as<uint64_t>();
}

auto lower_bound(const Map& map, const Value& key) {
  return std::partition_point(map.entries.begin(), map.entries.end(), [&](const auto& entry) {
    const auto order = compare(entry.first, key);
    return order ? std::is_lt(*order) : entry.first.type() < key.type();
  });
}

bool equal_entries(const std::pair<Value, Value>& a, const std::pair<Value, Value>& b) {
  return equal(a.first, b.first) && equal(a.second, b.second);
}

}  // namespace

std::string name_of(Type type) {
  static constexpr const char* kNames[] = {"null_type", "bool",   "int",  "uint",   "double",
                                           "string",    "bytes",  "list", "map",    "optional_type",
                                           "quantity",  "semver", "type", "string", "dyn"};
  return kNames[static_cast<size_t>(type)];
}

Value Value::of_string(std::string text) {
  Value value(Type::kString, std::make_shared<const std::string>(std::move(text)));
  value.weight_ = value.text().size();
  return value;
}

Value Value::of_bytes(std::string bytes) {
  Value value = of_string(std::move(bytes));
  value.type_ = Type::kBytes;
  return value;
}

Value Value::of_list(List items) {
  Value value(Type::kList, std::make_shared<const List>(std::move(items)));
  for (const Value& item : value.list()) value.count_part(item);
  return value;
}

Value Value::of_map(Map map) {
  Value value(Type::kMap, std::make_shared<const Map>(std::move(map)));
  for (const auto& [key, item] : value.map().entries) {
    value.count_part(key);
    value.count_part(item);
  }
  return value;
}

Value Value::of_semver(Semver version) {
  Value value(Type::kSemver, std::make_shared<const Semver>(std::move(version)));
  for (const std::string& part : value.semver().prerelease) {
    value.weight_ += kWeightPerStep + part.size();
  }
  return value;
}

Value Value::of_regex(std::shared_ptr<const Regex> regex) {
  return {Type::kRegex, std::move(regex)};
}

Value Value::some(Value value) {
  Value optional(Type::kOptional, std::make_shared<const Value>(std::move(value)));
  optional.count_part(*optional.content());
  return optional;
}

Value Value::none() { return {Type::kOptional, nullptr}; }

void Value::count_part(const Value& part) {
  weight_ += kWeightPerStep + part.weight_;
  depth_ = std::max(depth_, part.depth_ + 1);
}

bool Map::insert(Value key, Value value) {
  const auto at = lower_bound(*this, key);
  if (at != entries.end() && equal(at->first, key)) return false;
  entries.emplace(at, std::move(key), std::move(value));
  return true;
}

const Value* Map::find(const Value& key) const {
  const auto at = lower_bound(*this, key);
  return at != entries.end() && equal(at->first, key) ? &at->second : nullptr;
}

double to_double(const Value& number) {
  return number.is(Type::kDouble) ? number.as<double>() : static_cast<double>(wide(number));
}

bool equal(const Value& a, const Value& b) {
  if (const auto order = compare(a, b)) return std::is_eq(*order);
  if (a.type() != b.type()) return false;
  switch (a.type()) {
    case Type::kList:
      return std::equal(a.list().begin(), a.list().end(), b.list().begin(), b.list().end(), equal);
    case Type::kMap:
      return std::equal(a.map().entries.begin(), a.map().entries.end(), b.map().entries.begin(),
                        b.map().entries.end(), equal_entries);
    case Type::kOptional:
      return a.content() && b.content() ? equal(*a.content(), *b.content())
                                        : a.content() == b.content();
    case Type::kQuantity:
      return a.as<Quantity>().millis == b.as<Quantity>().millis;
    case Type::kSemver:
      return std::is_eq(a.semver().compare(b.semver()));
    case Type::kType:
      return a.as<Type>() == b.as<Type>();
    default:
      return a.is(Type::kNull);
  }
}

std::optional<std::partial_ordering> compare(const Value& a, const Value& b) {
  if (a.is_number() && b.is_number()) {
    if (a.is(Type::kDouble) || b.is(Type::kDouble)) return to_double(a) <=> to_double(b);
    return wide(a) <=> wide(b);
  }
  if (a.type() != b.type()) return std::nullopt;
  if (a.is(Type::kBool)) return a.as<bool>() <=> b.as<bool>();
  if (a.is(Type::kString) || a.is(Type::kBytes)) return a.text() <=> b.text();
  return std::nullopt;
}

}  // namespace platoon::cel
