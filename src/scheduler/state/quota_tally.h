#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace platoon {

// Stands for a name in a queue's guarantee or limit. QuotaKeys hands them out.
using QuotaKey = uint32_t;

struct Charge {
  QuotaKey key;
  int64_t amount;
};

// Each key at most once.
using Charges = std::vector<Charge>;

inline int64_t amount_in(std::span<const Charge> charges, QuotaKey key) {
  for (const Charge& charge : charges) {
    if (charge.key == key) return charge.amount;
  }
  return 0;
}

// Amounts by key. The sums are wide, so that adding and taking back absurd requests is exact.
class QuotaTally {
 public:
  double operator[](QuotaKey key) const {
    if (key >= sums_.size()) return 0;
    // Converting the wide sum is a slow library call.
    const auto narrow = static_cast<int64_t>(sums_[key]);
    return narrow == sums_[key] ? static_cast<double>(narrow) : static_cast<double>(sums_[key]);
  }

  void add(QuotaKey key, __int128_t amount) {
    if (key >= sums_.size()) sums_.resize(key + 1);
    sums_[key] += amount;
  }
  void add(std::span<const Charge> charges, int sign = 1) {
    for (const Charge& charge : charges) add(charge.key, __int128_t{charge.amount} * sign);
  }
  void add(const QuotaTally& other, int sign = 1) {
    for (QuotaKey key = 0; key < other.sums_.size(); ++key) add(key, other.sums_[key] * sign);
  }

  uint64_t checksum() const {
    constexpr uint64_t kMix = 0x9e3779b97f4a7c15;
    uint64_t sum = 0;
    for (auto amount = sums_.rbegin(); amount != sums_.rend(); ++amount)
      sum = sum * kMix + static_cast<uint64_t>(*amount);
    return sum;
  }

 private:
  std::vector<__int128_t> sums_;
};

}  // namespace platoon
