#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cel/semver.h"
#include "model/quantity.h"

namespace platoon::cel {

enum class Type : uint8_t {
  kNull,
  kBool,
  kInt,
  kUint,
  kDouble,
  kString,
  kBytes,
  kList,
  kMap,
  kOptional,
  kQuantity,
  kSemver,
  kType,
  kRegex,  // A literal pattern, compiled with the expression.
  kAny,    // Only in signatures.
};

std::string name_of(Type type);

struct Quantity {
  Millis millis = 0;
};

class Regex;
class Value;
struct Map;
using List = std::vector<Value>;

// Immutable, so copies share what they hold. Each accessor requires the matching type.
class Value {
 public:
  Value() = default;  // null
  explicit Value(bool flag) : type_(Type::kBool), scalar_(flag) {}
  explicit Value(int64_t number) : type_(Type::kInt), scalar_(number) {}
  explicit Value(uint64_t number) : type_(Type::kUint), scalar_(number) {}
  explicit Value(double number) : type_(Type::kDouble), scalar_(number) {}
  explicit Value(Quantity quantity) : type_(Type::kQuantity), scalar_(quantity) {}
  explicit Value(Type type) : type_(Type::kType), scalar_(type) {}

  static Value of_string(std::string text);
  static Value of_bytes(std::string bytes);
  static Value of_list(List items);
  static Value of_map(Map map);
  static Value of_semver(Semver version);
  static Value of_regex(std::shared_ptr<const Regex> regex);
  static Value some(Value value);
  static Value none();

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool is_number() const { return is(Type::kInt) || is(Type::kUint) || is(Type::kDouble); }

  template <class Scalar>
  Scalar as() const {
    return std::get<Scalar>(scalar_);
  }
  const std::string& text() const { return shared<std::string>(); }  // Of a string or bytes.
  const List& list() const { return shared<List>(); }
  const Map& map() const { return shared<Map>(); }
  const Semver& semver() const { return shared<Semver>(); }
  const Regex& regex() const { return shared<Regex>(); }
  // What an optional holds, or null.
  const Value* content() const { return static_cast<const Value*>(shared_.get()); }

  // The bytes of text, plus 16 for each value within. A part that is shared counts every time,
  // so this also bounds the work of a comparison.
  size_t weight() const { return weight_; }
  int depth() const { return depth_; }

 private:
  Value(Type type, std::shared_ptr<const void> shared) : type_(type), shared_(std::move(shared)) {}

  template <class T>
  const T& shared() const {
    return *static_cast<const T*>(shared_.get());
  }
  void count_part(const Value& part);

  Type type_ = Type::kNull;
  int depth_ = 0;
  size_t weight_ = 0;
  std::variant<bool, int64_t, uint64_t, double, Quantity, Type> scalar_;
  std::shared_ptr<const void> shared_;
};

struct Map {
  std::vector<std::pair<Value, Value>> entries;  // Sorted by key.
  // What selecting an absent key gives. `in` and the macros do not see it.
  std::optional<Value> fallback;

  // `key` is a bool, int, uint or string. False if the map has it already.
  bool insert(Value key, Value value);
  // Null if absent. Numbers of different types can be the same key.
  const Value* find(const Value& key) const;
};

// `number` is an int, a uint or a double.
double to_double(const Value& number);

// CEL's ==, which takes any two values.
bool equal(const Value& a, const Value& b);

// Nothing for types that have no order between them.
std::optional<std::partial_ordering> compare(const Value& a, const Value& b);

}  // namespace platoon::cel
