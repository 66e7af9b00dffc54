#include "cel/selector.h"

#include "cel/program.h"
#include "model/text.h"

namespace platoon::cel {
namespace {

Result<Value> value_of(Millis capacity) { return Value(Quantity{capacity}); }

Result<Value> value_of(const Attribute& attribute) {
  if (const auto* number = std::get_if<int64_t>(&attribute)) return Value(*number);
  if (const auto* flag = std::get_if<bool>(&attribute)) return Value(*flag);
  if (const auto* text = std::get_if<std::string>(&attribute)) return Value::of_string(*text);
  return Semver::parse(std::get<Version>(attribute).text).map(Value::of_semver);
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

}  // namespace

Result<Selector> Selector::compile(std::string_view expression) {
  Result<Program> program = Program::compile(expression, {"device"});
  if (!program) return fail(program.error());
  return Selector(std::make_shared<const Program>(std::move(*program)));
}

Result<bool> Selector::matches(const Device& device) const {
  const Result<Value> input = value_of(device);
  if (!input) return fail(input.error());
  const Result<Value> result = program_->evaluate({*input});
  if (!result) return fail(result.error());
  if (!result->is(Type::kBool)) {
    return fail("the result has the type " + name_of(result->type()) + ", not bool");
  }
  return result->as<bool>();
}

}  // namespace platoon::cel
