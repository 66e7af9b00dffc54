#include "model/text.h"

#include <cstdint>

#include <absl/time/time.h>
#include <fmt/core.h>
#include <utf8.h>

namespace platoon {
namespace {

bool is_control(char32_t point) { return point < 0x20 || (point >= 0x7F && point < 0xA0); }

}  // namespace

std::string_view first_character(std::string_view text) {
  const std::string_view start = text.substr(0, 4);
  if (start.empty() || utf8::find_invalid(start) == 0) return start.substr(0, 1);
  const char* end = start.data();
  utf8::unchecked::next(end);
  return {start.data(), end};
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    text.remove_prefix(character.size());
    if (utf8::is_valid(character) && !is_control(utf8::unchecked::peek_next(character.data()))) {
      result += character;
    } else if (character == "\n") {
      result += "\\n";
    } else {
      for (const char byte : character)
        result += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
    }
  }
  return result;
}

std::string quote_text(std::string_view text) {
  return '"' + printable(shortened(text, 100)) + '"';
}

std::string shortened(std::string_view text, size_t bytes) {
  constexpr std::string_view kMore = " ...";
  if (text.size() <= bytes) return std::string(text);
  size_t end = 0;
  while (true) {
    const size_t next = end + first_character(text.substr(end)).size();
    if (next + kMore.size() > bytes) break;
    end = next;
  }
  return std::string(text.substr(0, end)).append(kMore);
}

std::string time_text(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                          absl::FromUnixMicros(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

}  // namespace platoon
