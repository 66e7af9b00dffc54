#pragma once

#include <cstdint>

namespace platoon {

// The work that one question may still take, in steps of about 50 ns.
class WorkMeter {
 public:
  static constexpr int64_t kStepsPerQuestion = 200'000;

  // All that is spent is also added to `total`.
  explicit WorkMeter(int64_t& total, int64_t steps = kStepsPerQuestion)
      : total_(total), left_(steps) {}

  // False once the steps have run out.
  bool spend(int64_t steps) {
    total_ += steps;
    left_ -= steps;
    return !is_spent();
  }
  // For a pass over so many numbers.
  bool spend_on(uint64_t items) { return spend(static_cast<int64_t>(items / 4 + 1)); }
  // Counts work that this question does not have to pay for.
  void overdraw(int64_t steps) {
    total_ += steps;
    has_overdrawn_ = true;
  }

  int64_t left() const { return left_; }
  bool is_spent() const { return left_ <= 0; }
  bool has_overdrawn() const { return has_overdrawn_; }

 private:
  int64_t& total_;
  int64_t left_;
  bool has_overdrawn_ = false;
};

}  // namespace platoon
