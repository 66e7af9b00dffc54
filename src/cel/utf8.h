#pragma once

// CEL counts strings in code points.

#include <string>
#include <string_view>

namespace platoon::cel {

// A byte that belongs to no character becomes U+FFFD.
std::u32string decode_utf8(std::string_view text);
std::string encode_utf8(std::u32string_view points);
bool is_utf8(std::string_view text);

// False for surrogates, and above U+10FFFF.
bool is_character(char32_t point);

}  // namespace platoon::cel
