#pragma once

#include <compare>
#include <cstdint>

namespace platoon {

// A number of GPUs, which may have a fraction. It counts thousandths in an integer, so what is
// added can be taken back exactly. Whoever needs whole GPUs says which way to round.
class GpuAmount {
 public:
  static constexpr int kMillisPerGpu = 1000;

  constexpr GpuAmount() = default;
  static constexpr GpuAmount whole(int64_t gpus) { return GpuAmount(gpus * kMillisPerGpu); }
  static constexpr GpuAmount from_millis(int64_t millis) { return GpuAmount(millis); }

  constexpr int64_t millis() const { return millis_; }
  constexpr int64_t floor() const {
    return millis_ / kMillisPerGpu - (millis_ % kMillisPerGpu < 0 ? 1 : 0);
  }
  constexpr int64_t ceil() const { return floor() + (is_whole() ? 0 : 1); }
  constexpr bool is_whole() const { return millis_ % kMillisPerGpu == 0; }
  constexpr double as_double() const { return static_cast<double>(millis_) / kMillisPerGpu; }

  constexpr GpuAmount operator+(GpuAmount other) const {
    return GpuAmount(millis_ + other.millis_);
  }
  constexpr GpuAmount operator-(GpuAmount other) const {
    return GpuAmount(millis_ - other.millis_);
  }
  constexpr GpuAmount operator-() const { return GpuAmount(-millis_); }
  constexpr GpuAmount operator*(int64_t times) const { return GpuAmount(millis_ * times); }
  constexpr GpuAmount& operator+=(GpuAmount other) { return *this = *this + other; }
  constexpr GpuAmount& operator-=(GpuAmount other) { return *this = *this - other; }

  constexpr bool operator==(const GpuAmount&) const = default;
  constexpr std::strong_ordering operator<=>(const GpuAmount&) const = default;
  // In a comparison, a plain number stands for whole GPUs.
  constexpr bool operator==(int64_t gpus) const { return *this == whole(gpus); }
  constexpr std::strong_ordering operator<=>(int64_t gpus) const { return *this <=> whole(gpus); }

 private:
  constexpr explicit GpuAmount(int64_t millis) : millis_(millis) {}

  int64_t millis_ = 0;
};

inline constexpr GpuAmount kOneGpu = GpuAmount::whole(1);

}  // namespace platoon
