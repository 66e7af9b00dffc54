#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace platoon {

// Values by a small number, most of which may be T(). It is a hash map while few are set, and an
// array once many are. So a shape that fits few nodes costs little, whatever the cluster's size.
template <class T>
class SparseArray {
 public:
  const T& operator[](uint32_t index) const {
    if (index < dense_.size()) return dense_[index];
    if (sparse_.empty()) return kUnset;
    const auto found = sparse_.find(index);
    return found == sparse_.end() ? kUnset : found->second;
  }

  // All indexes are below `limit`.
  void set(uint32_t index, const T& value, size_t limit) {
    if (index < dense_.size()) {
      dense_[index] = value;
    } else if (value == kUnset) {
      sparse_.erase(index);
    } else if (!is_dense() && is_few(sparse_.size(), limit)) {
      sparse_[index] = value;
    } else {
      make_dense(limit);
      dense_[index] = value;
    }
  }

  static bool is_few(size_t count, size_t limit) { return count < 2 + limit / 16; }
  bool is_dense() const { return !dense_.empty(); }
  void make_dense(size_t limit) {
    dense_.resize(limit);
    for (const auto& [index, value] : sparse_) dense_[index] = value;
    sparse_ = {};
  }

  // Of the values that are set, rising.
  std::vector<uint32_t> indexes() const {
    std::vector<uint32_t> found;
    found.reserve(sparse_.size());
    for (const auto& [index, value] : sparse_) found.push_back(index);
    std::sort(found.begin(), found.end());
    for (uint32_t index = 0; index < dense_.size(); ++index) {
      if (dense_[index] != kUnset) found.push_back(index);
    }
    return found;
  }

  size_t bytes() const { return (dense_.capacity() + 2 * sparse_.capacity()) * sizeof(T); }

 private:
  static inline const T kUnset{};

  std::vector<T> dense_;
  absl::flat_hash_map<uint32_t, T> sparse_;
};

}  // namespace platoon
