#pragma once

#include <algorithm>
#include <optional>

#include "model/time.h"

namespace platoon {

// The GPU time that reservations may leave idle. It starts full and refills steadily.
class IdleBudget {
 public:
  // Counts the time since the last call at the rates that were set then.
  void advance(Time now) {
    const double passed = std::chrono::duration<double>(now - now_.value_or(now)).count();
    now_ = now;
    total_ += idle_gpus_ * passed;
    const double owed = std::max(spent_ + (idle_gpus_ - refill_) * passed, 0.0);
    // The debt has a bound, so that the wait for a new reservation has one too.
    spent_ = std::min(owed, std::max(spent_, kMostDebt * size()));
    forgiven_ = is_spent() ? forgiven_ + owed - spent_ : 0;
  }

  // Takes back what the bound has forgiven. Otherwise a job could idle nodes in vain again and
  // again, at many times the budget.
  void charge_for_lapse() {
    spent_ = std::min(spent_ + forgiven_, std::max(spent_, kMostDebtAfterLapse * size()));
    forgiven_ = 0;
  }

  // `part` is that of all GPU time that may idle.
  void set_rates(double idle_gpus, double all_gpus, double part) {
    idle_gpus_ = idle_gpus;
    refill_ = all_gpus * part;
    // A cluster without GPUs has none to leave idle.
    is_unlimited_ = all_gpus == 0 && part > 0;
  }

  // These are in GPU-seconds.
  double total() const { return total_; }
  double spent() const { return spent_; }
  void set_spent(double spent) { spent_ = spent; }
  double left() const { return std::max(size() - spent_, 0.0); }

  bool is_spent() const { return left() <= 0 && !is_unlimited_; }
  // When it will have some again if nothing idles; nothing if it never refills.
  std::optional<Time> refilled_at() const {
    if (refill_ <= 0) return std::nullopt;
    const double wait = std::clamp((spent_ - size()) / refill_, 0.0, kWeek);
    return *now_ + std::chrono::seconds(static_cast<int64_t>(wait) + 1);
  }

 private:
  static constexpr double kWeek = 7 * 24 * 3600;
  static constexpr double kMostDebt = 8.0 / 7;      // A day's refill beyond the budget.
  static constexpr double kMostDebtAfterLapse = 4;  // Three weeks' refill beyond it.

  double size() const { return refill_ * kWeek; }

  std::optional<Time> now_;
  double idle_gpus_ = 0;
  double refill_ = 0;  // GPU-seconds per second.
  bool is_unlimited_ = false;
  double spent_ = 0;
  double forgiven_ = 0;  // Since it was last not spent.
  double total_ = 0;
};

}  // namespace platoon
