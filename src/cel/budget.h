#pragma once

// Anyone who may create a claim writes selectors, so time, memory and stack are all bounded.

#include <cstddef>
#include <cstdint>

namespace platoon::cel {

inline constexpr size_t kMaxExpressionBytes = 10240;  // As in the API server.
inline constexpr int kMaxDepth = 250;                 // Of an expression, and of a value.
inline constexpr size_t kMaxWeight = 1 << 20;         // See Value::weight.
inline constexpr int64_t kMaxRegexBytes = 1 << 20;
inline constexpr size_t kMaxSteps = 1'000'000;
inline constexpr size_t kWeightPerStep = 16;

// The steps of one evaluation, or of compiling the patterns of one expression.
class Budget {
 public:
  // Both return false once the steps have run out, and from then on.
  bool spend(size_t steps) {
    spent_ += steps;
    return !is_exhausted();
  }
  bool spend_on_weight(size_t weight) { return spend(weight / kWeightPerStep); }

  bool is_exhausted() const { return spent_ > kMaxSteps; }

 private:
  size_t spent_ = 0;
};

}  // namespace platoon::cel
