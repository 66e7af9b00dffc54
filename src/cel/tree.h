#pragma once

#include <string>
#include <vector>

#include "cel/functions.h"
#include "cel/lexer.h"
#include "cel/value.h"

namespace platoon::cel {

// An expression as a tree. The parser builds it, and the resolver then gives names their meaning.
struct Expr {
  enum class Kind : uint8_t {
    kLiteral,
    kVariable,
    kCall,  // Operators too. A method's name starts with a dot, and its receiver comes first.
    kList,
    kMap,          // Keys and values in turn.
    kField,        // The operand, then the name as a literal.
    kIndex,        // The operand, then the key.
    kAnd,          // Two or more operands.
    kOr,           // The same.
    kConditional,  // The condition, then both branches.
    // The rest come from the resolver. Operands that only name a variable are gone.
    kHas,   // As kField.
    kBind,  // The value, then the body.
    kAll,   // The range, then the predicate.
    kExists,
    kExistsOne,
    kFilter,
    kTransform,   // The range, perhaps a predicate, then the new item.
    kOptionalOr,  // Calls that evaluate their second operand only if they need it.
    kOptionalOrValue,
    kOptionalMap,
    kOptionalFlatMap,
  };

  Kind kind = Kind::kLiteral;
  Place place;
  std::string name;
  Value literal;
  std::vector<Expr> operands;
  int height = 1;
  bool is_optional_access = false;  // `a.?b` or `a[?b]`.
  bool is_optional_item = false;    // `[?a]`, or the value in `{?a: b}`.

  size_t slot = 0;            // A variable's place among those in scope, outermost first.
  size_t variable_count = 0;  // How many variables a macro declares.
  std::vector<const Overload*> overloads;
};

}  // namespace platoon::cel
