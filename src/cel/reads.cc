#include "cel/reads.h"

#include <algorithm>
#include <vector>

#include "cel/tree.h"

namespace platoon::cel {
namespace {

// Follows the maps of the device through an expression. Any use of one but a lookup may read all.
class ReadFinder {
 public:
  Reads find(const Expr& root) {
    use(root);
    return std::move(reads_);
  }

 private:
  struct Part {
    enum Level { kDevice, kDomains, kNames, kOther } level = kOther;
    std::string domain;  // For kNames. Empty if it is computed.
  };

  void use(const Expr& expr) {
    if (follow(expr).level != Part::kOther) reads_.is_everything = true;
  }

  Part look_up(const Expr& container, const Expr& key) {
    const Part from = follow(container);
    use(key);
    const bool is_known = key.kind == Expr::Kind::kLiteral && key.literal.is(Type::kString);
    const std::string name = is_known ? key.literal.text() : "";
    if (from.level == Part::kOther) return {};
    if (from.level == Part::kDomains) return {Part::kNames, name};
    if (!is_known) reads_.is_everything = true;
    if (from.level == Part::kNames) reads_.names.insert(from.domain + '/' + name);
    const bool is_map = from.level == Part::kDevice && (name == "attributes" || name == "capacity");
    return {is_map ? Part::kDomains : Part::kOther};
  }

  Part follow(const Expr& expr) {
    using Kind = Expr::Kind;
    const std::vector<Expr>& operands = expr.operands;
    if (expr.kind == Kind::kVariable) return variables_[expr.slot];
    if (expr.kind == Kind::kField || expr.kind == Kind::kIndex)
      return look_up(operands[0], operands[1]);
    if (expr.kind == Kind::kHas) {
      look_up(operands[0], operands[1]);
    } else if (expr.kind == Kind::kCall && expr.name == "in") {
      look_up(operands[1], operands[0]);
    } else if (expr.kind == Kind::kBind) {
      variables_.push_back(follow(operands[0]));
      use(operands[1]);
      variables_.pop_back();
    } else if (!operands.empty()) {
      use(operands[0]);
      variables_.resize(variables_.size() + expr.variable_count);
      for (size_t i = 1; i < operands.size(); ++i) use(operands[i]);
      variables_.resize(variables_.size() - expr.variable_count);
    }
    return {};
  }

  Reads reads_;
  std::vector<Part> variables_ = {{Part::kDevice}};
};

}  // namespace

Reads Reads::of(const Expr& root) { return ReadFinder().find(root); }

bool Reads::includes(std::string_view qualified_name) const {
  const size_t slash = std::min(qualified_name.find('/'), qualified_name.size());
  return is_everything || names.contains(qualified_name) ||
         names.contains(qualified_name.substr(slash));
}

void Reads::add(const Reads& other) {
  is_everything = is_everything || other.is_everything;
  names.insert(other.names.begin(), other.names.end());
}

}  // namespace platoon::cel
