#pragma once

#include <optional>
#include <vector>

#include "cel/budget.h"
#include "cel/tree.h"
#include "model/result.h"

namespace platoon::cel {

// One walk over a resolved tree. An error is a value that && and || may absorb, except that
// passing the cost limit ends the walk.
class Evaluator {
 public:
  Evaluator(const std::vector<Value>& variables, Budget& budget)
      : variables_(variables.begin(), variables.end()), budget_(budget) {}

  Result<Value> evaluate(const Expr& expr);

 private:
  Result<Value> dispatch(const Expr& expr);
  Result<Value> evaluate_as(Type type, const Expr& expr);
  // With one more variable in scope.
  Result<Value> evaluate_with(Result<Value> variable, const Expr& expr);
  // Nothing for an optional item that is empty.
  Result<std::optional<Value>> evaluate_item(const Expr& expr);

  Result<Value> call(const Expr& expr);
  Result<Value> build_list(const Expr& expr);
  Result<Value> build_map(const Expr& expr);
  Result<Value> access(const Expr& expr);
  Result<Value> logic(const Expr& expr);
  Result<Value> unwrap_optional(const Expr& expr);

  Result<Value> loop(const Expr& expr);
  Result<Value> quantify(const Expr& expr, const Value& range);
  Result<Value> collect(const Expr& expr, const Value& range);
  void enter_iteration(const Expr& expr, const Value& range, size_t index);

  // A bound variable may hold an error, which counts only if the variable is read.
  std::vector<Result<Value>> variables_;
  Budget& budget_;
  std::optional<Error> over_limit_;
};

}  // namespace platoon::cel
