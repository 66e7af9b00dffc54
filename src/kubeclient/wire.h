#pragma once

// Protobuf's wire format, as far as it takes to cut the API server's wrappers off an object without
// copying it. The numbers are upstream's.

#include <cstdint>
#include <optional>
#include <string_view>

namespace platoon::kube::wire {

inline constexpr std::string_view kMagic("k8s\0", 4);
inline constexpr int kEnvelopeContent = 2;

struct FieldHead {
  uint64_t number = 0;
  bool has_bytes = false;
  uint64_t value = 0;  // A number, or how many bytes follow.
};

// Takes a field's tag and its number or length off `text`. Nothing if they are not whole, or of a
// type that Kubernetes does not use there.
std::optional<FieldHead> take_head(std::string_view& text);

// The first field of that number; empty or 0 if there is none before the end or any damage.
std::string_view bytes_of(std::string_view message, uint64_t number);
uint64_t number_of(std::string_view message, uint64_t number);

}  // namespace platoon::kube::wire
