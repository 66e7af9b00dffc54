#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cel/tree.h"
#include "model/result.h"

namespace platoon::cel {

// A compiled expression of any type, over any variables.
class Program {
 public:
  static Result<Program> compile(std::string_view source, std::vector<std::string> variables);

  // Takes one value for each variable, in the same order.
  Result<Value> evaluate(const std::vector<Value>& values, Budget* budget = nullptr) const;
  const Expr& root() const { return root_; }

 private:
  explicit Program(Expr root) : root_(std::move(root)) {}

  Expr root_;
};

}  // namespace platoon::cel
