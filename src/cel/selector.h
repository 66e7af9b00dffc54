#pragma once

// The CEL expressions with which device classes and claims choose devices. docs/cel.md lists the
// functions and the limits.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "cel/budget.h"
#include "cel/reads.h"
#include "model/quantity.h"
#include "model/result.h"

namespace platoon::cel {

class Program;

struct Version {
  std::string text;

  bool operator==(const Version&) const = default;
};

using Scalar = std::variant<int64_t, bool, std::string, Version>;
using Attribute = std::variant<int64_t, bool, std::string, Version, std::vector<Scalar>>;

struct Device {
  std::string driver;
  bool allows_multiple_allocations = false;
  // By "domain/name"; the caller has put the driver's domain before bare names.
  std::map<std::string, Attribute> attributes;
  std::map<std::string, Millis> capacity;
};

// Cheap to copy, and safe to share between threads. An error that has a place in the expression
// starts with "LINE:COLUMN: ".
class Selector {
 public:
  [[nodiscard]] static Result<Selector> compile(std::string_view expression);

  // An error, such as a missing attribute, does not mean "no match": the pod has to wait.
  [[nodiscard]] Result<bool> matches(const Device& device, Budget* budget = nullptr) const;
  // For a derived attribute: the expression's value, or the items if that is a list.
  [[nodiscard]] Result<std::vector<Scalar>> values(const Device& device,
                                                   Budget* budget = nullptr) const;
  Reads reads() const;

 private:
  explicit Selector(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  std::shared_ptr<const Program> program_;
};

}  // namespace platoon::cel
