#pragma once

// Anyone who may create a claim writes selectors, so time, memory and stack are all bounded.

#include <cstddef>
#include <cstdint>

namespace platoon::cel {

inline constexpr size_t kMaxExpressionBytes = 10240;  // As in the API server.
inline constexpr int kMaxDepth = 250;                 // Of an expression, and of a value.
inline constexpr size_t kMaxWeight = 1 << 20;         // See Value::weight.
inline constexpr int64_t kMaxRegexBytes = 1 << 20;
// CELSelectorExpressionMaxCost of Kubernetes.
inline constexpr size_t kMaxCost = 1'000'000;
inline constexpr size_t kWeightPerStep = 16;

// The cost of one evaluation, or of compiling the patterns of one expression.
class Budget {
 public:
  explicit Budget(size_t limit = kMaxCost) : limit_(limit) {}

  // These return false once the limit is passed, and from then on.
  bool spend(size_t cost) { return spend_quarters(4 * cost); }
  bool spend_quarters(size_t quarters) {
    quarters_ += quarters;
    return !is_exhausted();
  }
  bool spend_on_weight(size_t weight) { return spend(weight / kWeightPerStep); }

  size_t spent() const { return quarters_ / 4; }
  bool is_exhausted() const { return spent() > limit_; }

 private:
  size_t limit_;
  size_t quarters_ = 0;
};

}  // namespace platoon::cel
