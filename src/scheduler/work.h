#pragma once

#include <cstdint>
#include <limits>

namespace platoon {

// Counts what the engine does, so that it can bound a search without reading a clock. One unit is
// about 50 ns.
class Work {
 public:
  static constexpr int64_t kPerMillisecond = 20'000;
  static constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max() / 4;

  // While it lives, searches yield after `slice` units, and give up after `allowance`, of which
  // earlier slices have `used` some.
  class Limit {
   public:
    Limit(Work& work, int64_t slice, int64_t allowance, int64_t used = 0) : work_(work) {
      work.slice_left_ = slice;
      work.allowance_ = allowance;
      work.limit_ = work.done_ + allowance - used;
    }
    ~Limit() { work_.slice_left_ = work_.limit_ = kUnbounded; }
    Limit(const Limit&) = delete;
    Limit& operator=(const Limit&) = delete;

   private:
    Work& work_;
  };

  void add(int64_t units) { done_ += units; }
  int64_t done() const { return done_; }
  // Of the search under way: in all, and until it must give up.
  int64_t allowance() const { return allowance_; }
  int64_t left() const { return limit_ - done_; }

  // For a search that has saved what it did since done() was `since`. Returns whether it should
  // yield now. Work that a later turn must do again does not count, so each slice makes progress.
  bool keep(int64_t since) {
    slice_left_ -= done_ - since;
    return slice_left_ < 0;
  }

  // A constraint calls this whenever it says no only because its own search gave up.
  void note_doubt() { ++doubts_; }
  int64_t doubts() const { return doubts_; }

 private:
  int64_t done_ = 0;
  int64_t slice_left_ = kUnbounded;
  int64_t allowance_ = 0;
  int64_t limit_ = kUnbounded;
  int64_t doubts_ = 0;
};

}  // namespace platoon
