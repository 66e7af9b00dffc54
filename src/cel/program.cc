#include "cel/program.h"

#include "cel/evaluator.h"
#include "cel/parser.h"
#include "cel/resolver.h"

namespace platoon::cel {

Result<Program> Program::compile(std::string_view source, std::vector<std::string> variables) {
  Result<Expr> root = parse(source);
  if (!root) return fail(root.error());
  if (Result<void> done = resolve(*root, std::move(variables)); !done) return fail(done.error());
  return Program(std::move(*root));
}

Result<Value> Program::evaluate(const std::vector<Value>& values, Budget* budget) const {
  Budget own;
  return Evaluator(values, budget == nullptr ? own : *budget).evaluate(root_);
}

}  // namespace platoon::cel
