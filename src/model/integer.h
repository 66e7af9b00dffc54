#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace platoon {

// The whole of `text` as a decimal number with an optional sign, as Go's ParseInt reads it.
inline std::optional<int64_t> parse_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

}  // namespace platoon
