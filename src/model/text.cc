#include "model/text.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include <fmt/core.h>

namespace platoon {
namespace {

bool continues(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

// Of the printable character at the start of `text`; 0 if there is none.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || text.size() < length) return 0;
  if (!std::ranges::all_of(text.substr(1, length - 1), continues)) return 0;
  const bool is_control = lead == 0xC2 && static_cast<uint8_t>(text[1]) < 0xA0;
  return is_control || lead < 0xC2 ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      result += text[0] == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string quote_text(std::string_view text) {
  return '"' + printable(shortened(text, 100)) + '"';
}

std::string shortened(std::string_view text, size_t bytes) {
  constexpr std::string_view kMore = " ...";
  if (text.size() <= bytes) return std::string(text);
  size_t end = bytes - kMore.size();
  while (end > 0 && continues(text[end])) --end;
  return std::string(text.substr(0, end)).append(kMore);
}

}  // namespace platoon
