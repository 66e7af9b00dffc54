#include "cel/resolver.h"

#include <algorithm>

#include "cel/regex.h"
#include "model/text.h"

namespace platoon::cel {
namespace {

using Kind = Expr::Kind;

struct Scope {
  std::vector<std::string> variables;  // Outermost first.
  Budget pattern_budget{};
};

struct Macro {
  std::string_view name;
  size_t operand_count;  // With the receiver and the variables.
  size_t variable_count;
  Kind kind;
};

constexpr Macro kMacros[] = {
    {"cel.bind", 3, 1, Kind::kBind},
    {".all", 3, 1, Kind::kAll},
    {".all", 4, 2, Kind::kAll},
    {".exists", 3, 1, Kind::kExists},
    {".exists", 4, 2, Kind::kExists},
    {".exists_one", 3, 1, Kind::kExistsOne},
    {".exists_one", 4, 2, Kind::kExistsOne},
    {".existsOne", 4, 2, Kind::kExistsOne},
    {".filter", 3, 1, Kind::kFilter},
    {".map", 3, 1, Kind::kTransform},
    {".map", 4, 1, Kind::kTransform},
    {".transformList", 4, 2, Kind::kTransform},
    {".transformList", 5, 2, Kind::kTransform},
    {".or", 2, 0, Kind::kOptionalOr},
    {".orValue", 2, 0, Kind::kOptionalOrValue},
    {".optMap", 3, 1, Kind::kOptionalMap},
    {".optFlatMap", 3, 1, Kind::kOptionalFlatMap},
};

Result<void> resolve_in(Expr& expr, Scope& scope);

Result<void> resolve_operands(Expr& expr, size_t first, Scope& scope) {
  for (size_t i = first; i < expr.operands.size(); ++i) {
    if (Result<void> done = resolve_in(expr.operands[i], scope); !done) return done;
  }
  return {};
}

Result<void> resolve_variable(Expr& expr, const Scope& scope) {
  const std::vector<std::string>& names = scope.variables;
  if (const auto at = std::find(names.rbegin(), names.rend(), expr.name); at != names.rend()) {
    expr.slot = names.rend() - at - 1;
    return {};
  }
  for (int i = 0; i <= static_cast<int>(Type::kType); ++i) {
    const auto type = static_cast<Type>(i);
    if (name_of(type) != expr.name || type == Type::kQuantity || type == Type::kSemver) continue;
    expr.kind = Kind::kLiteral;
    expr.literal = Value(type);
    return {};
  }
  return expr.place.fail("unknown variable " + quote_text(expr.name));
}

// `optional.of(x)` parses as a method of a variable named `optional`.
void join_namespace(Expr& call, const Scope& scope) {
  if (!call.name.starts_with('.') || call.operands[0].kind != Kind::kVariable) return;
  const std::string& prefix = call.operands[0].name;
  const std::string qualified = prefix + call.name;
  const bool is_variable = std::count(scope.variables.begin(), scope.variables.end(), prefix) > 0;
  if (is_variable && qualified != "cel.bind" && overloads_of(qualified).empty()) return;
  call.name = qualified;
  call.place = call.operands[0].place;
  call.operands.erase(call.operands.begin());
}

Result<void> resolve_macro(Expr& expr, const Macro& macro, Scope& scope) {
  expr.kind = macro.kind;
  expr.variable_count = macro.variable_count;
  if (macro.kind == Kind::kBind) std::swap(expr.operands[0], expr.operands[1]);
  if (Result<void> done = resolve_in(expr.operands[0], scope); !done) return done;
  for (size_t i = 0; i < macro.variable_count; ++i) {
    const Expr& variable = expr.operands[1];
    if (variable.kind != Kind::kVariable) return variable.place.fail("expected a variable name");
    scope.variables.push_back(variable.name);
    expr.operands.erase(expr.operands.begin() + 1);
  }
  Result<void> done = resolve_operands(expr, 1, scope);
  scope.variables.resize(scope.variables.size() - macro.variable_count);
  return done;
}

Result<void> resolve_has(Expr& expr, Scope& scope) {
  if (expr.operands.size() != 1 || expr.operands[0].kind != Kind::kField) {
    return expr.place.fail("has() takes one field, as in has(a.b)");
  }
  std::vector<Expr> operands = std::move(expr.operands[0].operands);
  expr.kind = Kind::kHas;
  expr.operands = std::move(operands);
  return resolve_operands(expr, 0, scope);
}

Result<void> compile_literal_pattern(Expr& pattern, Budget& budget) {
  if (pattern.kind != Kind::kLiteral || !pattern.literal.is(Type::kString)) return {};
  const Result<Value> regex = compile_regex(pattern.literal.text(), budget);
  if (!regex) return pattern.place.fail(regex.error().message);
  pattern.literal = *regex;
  return {};
}

Result<void> resolve_call(Expr& call, Scope& scope) {
  if (call.name == "has") return resolve_has(call, scope);
  join_namespace(call, scope);
  call.overloads = overloads_of(call.name);
  bool is_known = !call.overloads.empty();
  for (const Macro& macro : kMacros) {
    if (macro.name != call.name) continue;
    if (macro.operand_count == call.operands.size()) return resolve_macro(call, macro, scope);
    is_known = true;
  }
  // In a chain of calls, report the first unknown function, since the others may follow from it.
  const bool is_method = call.name.starts_with('.');
  if (is_method) {
    if (Result<void> done = resolve_in(call.operands[0], scope); !done) return done;
  }
  const std::string name = quote_text(plain_name(call.name));
  if (!is_known) return call.place.fail("the function " + name + " is not supported");
  std::erase_if(call.overloads, [&](const Overload* overload) {
    return overload->parameters.size() != call.operands.size();
  });
  if (call.overloads.empty()) return call.place.fail("wrong number of arguments to " + name);
  Result<void> done = resolve_operands(call, is_method ? 1 : 0, scope);
  if (!done || !takes_pattern(call.name)) return done;
  return compile_literal_pattern(call.operands[1], scope.pattern_budget);
}

Result<void> resolve_in(Expr& expr, Scope& scope) {
  if (expr.kind == Kind::kVariable) return resolve_variable(expr, scope);
  if (expr.kind == Kind::kCall) return resolve_call(expr, scope);
  return resolve_operands(expr, 0, scope);
}

}  // namespace

Result<void> resolve(Expr& expr, std::vector<std::string> variables) {
  Scope scope{.variables = std::move(variables)};
  return resolve_in(expr, scope);
}

}  // namespace platoon::cel
