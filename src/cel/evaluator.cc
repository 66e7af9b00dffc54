#include "cel/evaluator.h"

#include <cmath>

#include "model/text.h"

namespace platoon::cel {
namespace {

using Kind = Expr::Kind;

std::string describe_key(const Value& key) {
  if (key.is(Type::kString)) return quote_text(key.text());
  if (key.is(Type::kInt)) return std::to_string(key.as<int64_t>());
  if (key.is(Type::kUint)) return std::to_string(key.as<uint64_t>());
  return "of type " + name_of(key.type());
}

bool is_key(const Value& value) {
  return value.is(Type::kString) || value.is(Type::kInt) || value.is(Type::kUint) ||
         value.is(Type::kBool);
}

// Null if `container` lacks the key.
Result<const Value*> look_up(const Value& container, const Value& key) {
  if (container.is(Type::kMap)) {
    const Map& map = container.map();
    const Value* found = map.find(key);
    return found || !map.fallback ? found : &*map.fallback;
  }
  if (container.is(Type::kList) && key.is_number()) {
    const double index = to_double(key);
    if (index != std::floor(index)) return fail("the index is not a whole number");
    if (index < 0 || index >= static_cast<double>(container.list().size())) return nullptr;
    return &container.list()[static_cast<size_t>(index)];
  }
  return fail("cannot look up the key " + describe_key(key) + " in a value of type " +
              name_of(container.type()));
}

size_t size_of(const Value& range) {
  return range.is(Type::kList) ? range.list().size() : range.map().entries.size();
}

// As Kubernetes counts at run time, except that what is free there costs a quarter here. Otherwise
// the limit would not bound the time.
size_t quarters_of(const Expr& expr) {
  const bool costs_one = expr.kind == Kind::kVariable || expr.kind == Kind::kCall ||
                         expr.kind == Kind::kField || expr.kind == Kind::kIndex;
  return costs_one ? 4 : 1;
}

// The result of && or ||, and of all() or exists(). A deciding operand beats any error.
class Tally {
 public:
  explicit Tally(bool deciding) : deciding_(deciding), result_(Value(!deciding)) {}

  // True once the result is settled.
  bool add(Result<Value> operand) {
    const bool decides = operand && operand->as<bool>() == deciding_;
    if (decides || (!operand && result_)) result_ = std::move(operand);
    return decides;
  }
  const Result<Value>& result() const { return result_; }

 private:
  bool deciding_;
  Result<Value> result_;
};

}  // namespace

Result<Value> Evaluator::evaluate(const Expr& expr) {
  Result<Value> result = budget_.spend_quarters(quarters_of(expr)) ? dispatch(expr) : Value();
  if (budget_.is_exhausted()) {
    if (!over_limit_) {
      over_limit_ =
          expr.place.fail("the cost limit of " + std::to_string(kMaxCost) + " is exceeded").value();
    }
    return fail(*over_limit_);
  }
  if (result && (result->weight() > kMaxWeight || result->depth() > kMaxDepth)) {
    return expr.place.fail(kTooLarge);
  }
  return result;
}

Result<Value> Evaluator::dispatch(const Expr& expr) {
  switch (expr.kind) {
    case Kind::kLiteral:
      return expr.literal;
    case Kind::kVariable:
      return variables_[expr.slot];
    case Kind::kCall:
      return call(expr);
    case Kind::kList:
      return build_list(expr);
    case Kind::kMap:
      return build_map(expr);
    case Kind::kField:
    case Kind::kIndex:
    case Kind::kHas:
      return access(expr);
    case Kind::kAnd:
    case Kind::kOr:
      return logic(expr);
    case Kind::kConditional: {
      Result<Value> condition = evaluate_as(Type::kBool, expr.operands[0]);
      if (!condition) return condition;
      return evaluate(expr.operands[condition->as<bool>() ? 1 : 2]);
    }
    case Kind::kBind:
      return evaluate_with(evaluate(expr.operands[0]), expr.operands[1]);
    case Kind::kAll:
    case Kind::kExists:
    case Kind::kExistsOne:
    case Kind::kFilter:
    case Kind::kTransform:
      return loop(expr);
    case Kind::kOptionalOr:
    case Kind::kOptionalOrValue:
    case Kind::kOptionalMap:
    case Kind::kOptionalFlatMap:
      break;
  }
  return unwrap_optional(expr);
}

Result<Value> Evaluator::evaluate_as(Type type, const Expr& expr) {
  Result<Value> value = evaluate(expr);
  if (!value || value->is(type)) return value;
  return expr.place.fail("expected " + name_of(type) + ", found " + name_of(value->type()));
}

Result<Value> Evaluator::evaluate_with(Result<Value> variable, const Expr& expr) {
  variables_.push_back(std::move(variable));
  Result<Value> result = evaluate(expr);
  variables_.pop_back();
  return result;
}

Result<std::optional<Value>> Evaluator::evaluate_item(const Expr& expr) {
  Result<Value> item = expr.is_optional_item ? evaluate_as(Type::kOptional, expr) : evaluate(expr);
  if (!item) return fail(item.error());
  if (!expr.is_optional_item) return std::move(*item);
  if (item->content()) return *item->content();
  return std::nullopt;
}

Result<Value> Evaluator::call(const Expr& expr) {
  List arguments;
  arguments.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) {
    Result<Value> argument = evaluate(operand);
    if (!argument) return argument;
    arguments.push_back(std::move(*argument));
  }
  Result<Value> result = call_overload(expr.overloads, {arguments, budget_});
  if (!result) return expr.place.fail(result.error().message);
  return result;
}

Result<Value> Evaluator::build_list(const Expr& expr) {
  List items;
  for (const Expr& operand : expr.operands) {
    Result<std::optional<Value>> item = evaluate_item(operand);
    if (!item) return fail(item.error());
    if (*item) items.push_back(std::move(**item));
  }
  return Value::of_list(std::move(items));
}

Result<Value> Evaluator::build_map(const Expr& expr) {
  Map map;
  for (size_t i = 0; i < expr.operands.size(); i += 2) {
    const Place place = expr.operands[i].place;
    Result<Value> key = evaluate(expr.operands[i]);
    if (!key) return key;
    if (!is_key(*key)) return place.fail("a key cannot have the type " + name_of(key->type()));
    Result<std::optional<Value>> item = evaluate_item(expr.operands[i + 1]);
    if (!item) return fail(item.error());
    budget_.spend_on_weight(key->weight() + map.entries.size());
    if (*item && !map.insert(*key, std::move(**item))) {
      return place.fail("the key " + describe_key(*key) + " is repeated");
    }
  }
  return Value::of_map(std::move(map));
}

Result<Value> Evaluator::access(const Expr& expr) {
  Result<Value> operand = evaluate(expr.operands[0]);
  if (!operand) return operand;
  Result<Value> key = evaluate(expr.operands[1]);
  if (!key) return key;
  budget_.spend_on_weight(key->weight());

  // After one optional access, every later access of the chain is optional too.
  const bool is_chained = operand->is(Type::kOptional);
  const Value* container = is_chained ? operand->content() : &*operand;
  const Result<const Value*> found = container ? look_up(*container, *key) : nullptr;
  if (!found) return expr.place.fail(found.error().message);
  if (expr.kind == Kind::kHas) return Value(*found != nullptr);
  if (is_chained || expr.is_optional_access) return *found ? Value::some(**found) : Value::none();
  if (*found) return **found;
  return expr.place.fail((operand->is(Type::kList) ? "no such index: " : "no such key: ") +
                         describe_key(*key));
}

Result<Value> Evaluator::logic(const Expr& expr) {
  Tally tally(expr.kind == Kind::kOr);
  for (const Expr& operand : expr.operands) {
    if (tally.add(evaluate_as(Type::kBool, operand))) break;
  }
  return tally.result();
}

Result<Value> Evaluator::unwrap_optional(const Expr& expr) {
  Result<Value> optional = evaluate_as(Type::kOptional, expr.operands[0]);
  if (!optional) return optional;
  const Value* content = optional->content();
  const Expr& second = expr.operands[1];
  if (expr.kind == Kind::kOptionalOrValue) return content ? *content : evaluate(second);
  if (expr.kind == Kind::kOptionalOr) {
    return content ? optional : evaluate_as(Type::kOptional, second);
  }
  if (!content) return optional;
  Result<Value> mapped = evaluate_with(*content, second);
  return expr.kind == Kind::kOptionalMap ? mapped.map(Value::some) : mapped;
}

Result<Value> Evaluator::loop(const Expr& expr) {
  Result<Value> range = evaluate(expr.operands[0]);
  if (!range) return range;
  if (!range->is(Type::kList) && !range->is(Type::kMap)) {
    return expr.place.fail("expected list or map, found " + name_of(range->type()));
  }
  const size_t outer_count = variables_.size();
  variables_.resize(outer_count + expr.variable_count);
  const bool is_quantifier = expr.kind == Kind::kAll || expr.kind == Kind::kExists;
  Result<Value> result = is_quantifier ? quantify(expr, *range) : collect(expr, *range);
  variables_.resize(outer_count);
  return result;
}

Result<Value> Evaluator::quantify(const Expr& expr, const Value& range) {
  Tally tally(expr.kind == Kind::kExists);
  for (size_t i = 0; i < size_of(range) && !budget_.is_exhausted(); ++i) {
    enter_iteration(expr, range, i);
    if (tally.add(evaluate_as(Type::kBool, expr.operands[1]))) break;
  }
  return tally.result();
}

Result<Value> Evaluator::collect(const Expr& expr, const Value& range) {
  const bool transforms = expr.kind == Kind::kTransform;
  const bool has_predicate = !transforms || expr.operands.size() == 3;
  List items;
  for (size_t i = 0; i < size_of(range); ++i) {
    enter_iteration(expr, range, i);
    if (has_predicate) {
      Result<Value> is_kept = evaluate_as(Type::kBool, expr.operands[1]);
      if (!is_kept) return is_kept;
      if (!is_kept->as<bool>()) continue;
    }
    Result<Value> item = transforms ? evaluate(expr.operands.back()) : variables_.back();
    if (!item) return item;
    items.push_back(std::move(*item));
  }
  if (expr.kind == Kind::kExistsOne) return Value(items.size() == 1);
  return Value::of_list(std::move(items));
}

// One variable is a list's item or a map's key. Two are the index or key, then the item.
void Evaluator::enter_iteration(const Expr& expr, const Value& range, size_t index) {
  // In Kubernetes a macro reads its result so far in each turn, and a quantifier tests it too.
  budget_.spend(expr.kind == Kind::kAll ? 3 : expr.kind == Kind::kExists ? 4 : 1);
  const bool is_list = range.is(Type::kList);
  const Value key = is_list ? Value(static_cast<int64_t>(index)) : range.map().entries[index].first;
  const Value& item = is_list ? range.list()[index] : range.map().entries[index].second;
  if (expr.variable_count == 2) variables_[variables_.size() - 2] = key;
  variables_.back() = is_list || expr.variable_count == 2 ? item : key;
}

}  // namespace platoon::cel
