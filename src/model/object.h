#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "model/labels.h"

namespace platoon {

// The new state of an object other than a Pod or a Node. Each kind is a struct with a `kKind`.
struct ObjectChange {
  std::string_view kind;
  std::string key;                     // "namespace/name", or the name if it has no namespace.
  std::shared_ptr<const void> object;  // Null once it is gone.

  template <class T>
  static ObjectChange of(std::string key, T value) {
    return {T::kKind, std::move(key), std::make_shared<const T>(std::move(value))};
  }
  template <class T>
  bool is() const {
    return kind == T::kKind;
  }
  // Null if it is gone or of another kind.
  template <class T>
  std::shared_ptr<const T> as() const {
    return is<T>() ? std::static_pointer_cast<const T>(object) : nullptr;
  }
};

struct Namespace {
  static constexpr std::string_view kKind = "Namespace";

  Labels labels;
};

}  // namespace platoon
