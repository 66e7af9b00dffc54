#pragma once

#include <cstdint>
#include <string_view>

namespace platoon {

// A hash of an image's name. Nodes list a hundred long names each, and only a score reads them.
using ImageId = uint64_t;

constexpr ImageId image_id(std::string_view name) {
  ImageId hash = 0xcbf29ce484222325;  // FNV-1a.
  for (const char c : name) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return hash;
}

struct Image {
  ImageId id = 0;
  int64_t bytes = 0;

  auto operator<=>(const Image&) const = default;
};

}  // namespace platoon
