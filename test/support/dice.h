#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace platoon::test {

// Seeded choices that are the same with every standard library (SplitMix64).
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  // Both ends included.
  int roll(int least, int most) { return least + static_cast<int>(next() % (most - least + 1)); }
  bool chance(int percent) { return roll(0, 99) < percent; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[next() % choices.size()];
  }
  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[next() % choices.size()];
  }

 private:
  uint64_t next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  uint64_t state_;
};

}  // namespace platoon::test
