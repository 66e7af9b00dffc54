#include "cel/selector.h"

#include "cel/program.h"
#include "model/text.h"

namespace platoon::cel {
namespace {

Result<Value> value_of(Millis capacity) { return Value(Quantity{capacity}); }

// Of a Scalar or an Attribute.
template <class... Types>
Result<Value> value_of(const std::variant<Types...>& attribute) {
  return std::visit(
      []<class T>(const T& held) -> Result<Value> {
        if constexpr (std::is_same_v<T, std::string>) {
          return Value::of_string(held);
        } else if constexpr (std::is_same_v<T, Version>) {
          return Semver::parse(held.text).map(Value::of_semver);
        } else if constexpr (std::is_same_v<T, std::vector<Scalar>>) {
          List items;
          for (const Scalar& scalar : held) {
            Result<Value> item = value_of(scalar);
            if (!item) return item;
            items.push_back(*std::move(item));
          }
          return Value::of_list(std::move(items));
        } else {
          return Value(held);
        }
      },
      attribute);
}

Result<Scalar> scalar_of(const Value& value) {
  if (value.is(Type::kInt)) return value.as<int64_t>();
  if (value.is(Type::kBool)) return value.as<bool>();
  if (value.is(Type::kString)) return value.text();
  if (!value.is(Type::kSemver))
    return fail("an attribute cannot have the type " + name_of(value.type()));
  const auto& [numbers, prerelease] = value.semver();
  std::string text = std::to_string(numbers[0]) + '.' + std::to_string(numbers[1]) + '.' +
                     std::to_string(numbers[2]);
  for (size_t i = 0; i < prerelease.size(); ++i) text += (i == 0 ? '-' : '.') + prerelease[i];
  return Version{text};
}

template <class T>
Result<Value> by_domain(const std::map<std::string, T>& named, std::string_view driver) {
  std::map<std::string_view, Map> domains;
  for (const auto& [qualified, item] : named) {
    Result<Value> value = value_of(item);
    if (!value) return fail("attribute " + quote_text(qualified) + ": " + value.error().message);
    const size_t slash = qualified.find('/');
    const bool is_bare = slash == std::string::npos;
    domains[is_bare ? driver : std::string_view(qualified).substr(0, slash)].insert(
        Value::of_string(qualified.substr(is_bare ? 0 : slash + 1)), std::move(*value));
  }
  Map all{.fallback = Value::of_map({})};
  for (auto& [domain, names] : domains) {
    all.insert(Value::of_string(std::string(domain)), Value::of_map(std::move(names)));
  }
  return Value::of_map(std::move(all));
}

Result<Value> value_of(const Device& device) {
  Result<Value> attributes = by_domain(device.attributes, device.driver);
  if (!attributes) return attributes;
  Map fields;
  fields.insert(Value::of_string("allowMultipleAllocations"),
                Value(device.allows_multiple_allocations));
  fields.insert(Value::of_string("attributes"), std::move(*attributes));
  fields.insert(Value::of_string("capacity"), *by_domain(device.capacity, device.driver));
  fields.insert(Value::of_string("driver"), Value::of_string(device.driver));
  return Value::of_map(std::move(fields));
}

Result<Value> evaluate(const Program& program, const Device& device, Budget* budget) {
  return value_of(device).and_then(
      [&](const Value& input) { return program.evaluate({input}, budget); });
}

}  // namespace

Result<Selector> Selector::compile(std::string_view expression) {
  Result<Program> program = Program::compile(expression, {"device"});
  if (!program) return fail(program.error());
  return Selector(std::make_shared<const Program>(std::move(*program)));
}

Reads Selector::reads() const { return Reads::of(program_->root()); }

Result<bool> Selector::matches(const Device& device, Budget* budget) const {
  const Result<Value> result = evaluate(*program_, device, budget);
  if (!result) return fail(result.error());
  if (!result->is(Type::kBool)) {
    return fail("the result has the type " + name_of(result->type()) + ", not bool");
  }
  return result->as<bool>();
}

Result<std::vector<Scalar>> Selector::values(const Device& device, Budget* budget) const {
  const Result<Value> result = evaluate(*program_, device, budget);
  if (!result) return fail(result.error());
  std::vector<Scalar> scalars;
  for (const Value& item : result->is(Type::kList) ? result->list() : List{*result}) {
    Result<Scalar> scalar = scalar_of(item);
    if (!scalar) return fail(scalar.error());
    if (!scalars.empty() && scalar->index() != scalars[0].index())
      return fail("the items of the list differ in type");
    scalars.push_back(*std::move(scalar));
  }
  return scalars;
}

}  // namespace platoon::cel
