#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory>
#include <string>

namespace platoon {

template <class T, auto Key>
struct ByKey {
  using is_transparent = void;

  static const std::string& key(const std::string& text) { return text; }
  static const std::string& key(const std::unique_ptr<T>& object) { return (*object).*Key; }

  size_t operator()(const auto& one) const { return absl::Hash<std::string>()(key(one)); }
  bool operator()(const auto& a, const auto& b) const { return key(a) == key(b); }
};

// Owns objects, and finds them by a string member of their own, of which it keeps no copy.
template <class T, auto Key>
using KeyedSet = absl::flat_hash_set<std::unique_ptr<T>, ByKey<T, Key>, ByKey<T, Key>>;

}  // namespace platoon
