#include "cel/utf8.h"

#include <bit>

namespace platoon::cel {
namespace {

int encoded_size(char32_t point) {
  if (point < 0x80) return 1;
  if (point < 0x800) return 2;
  return point < 0x10000 ? 3 : 4;
}

char32_t take_character(std::string_view& text) {
  constexpr char32_t kReplacement = 0xFFFD;
  const auto lead = static_cast<unsigned char>(text[0]);
  text.remove_prefix(1);
  const int size = std::countl_one(lead);
  if (size == 0) return lead;
  if (size == 1 || size > 4 || text.size() + 1 < static_cast<size_t>(size)) return kReplacement;
  char32_t point = lead & (0x7F >> size);
  for (const char byte : text.substr(0, size - 1)) {
    if ((byte & 0xC0) != 0x80) return kReplacement;
    point = point << 6 | (byte & 0x3F);
  }
  if (!is_character(point) || encoded_size(point) != size) return kReplacement;
  text.remove_prefix(size - 1);
  return point;
}

}  // namespace

std::u32string decode_utf8(std::string_view text) {
  std::u32string points;
  while (!text.empty()) points += take_character(text);
  return points;
}

std::string encode_utf8(std::u32string_view points) {
  std::string text;
  for (const char32_t point : points) {
    const int size = encoded_size(point);
    const char32_t marker = size == 1 ? 0 : 0xFF00 >> size;
    text += static_cast<char>(marker | point >> (6 * (size - 1)));
    for (int shift = 6 * (size - 2); shift >= 0; shift -= 6) {
      text += static_cast<char>(0x80 | (point >> shift & 0x3F));
    }
  }
  return text;
}

bool is_utf8(std::string_view text) { return encode_utf8(decode_utf8(text)) == text; }

bool is_character(char32_t point) { return point < 0xD800 || (point > 0xDFFF && point < 0x110000); }

}  // namespace platoon::cel
