#pragma once

#include <set>
#include <string>
#include <string_view>

namespace platoon::cel {

struct Expr;

// The attributes and capacities on which a selector's result may depend. It may always depend on
// the driver, on allowMultipleAllocations and on which domains there are.
struct Reads {
  bool is_everything = false;
  std::set<std::string, std::less<>> names;  // "domain/name", or "/name" for that of any domain.

  // Of a resolved expression, whose only variable is the device.
  static Reads of(const Expr& root);

  bool includes(std::string_view qualified_name) const;
  void add(const Reads& other);

  auto operator<=>(const Reads&) const = default;
};

}  // namespace platoon::cel
