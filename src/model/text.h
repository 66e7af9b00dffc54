#pragma once

// Makes untrusted text safe for one line of a terminal or a log.

#include <string>
#include <string_view>

#include "model/time.h"

namespace platoon {

// The bytes of the first UTF-8 character, or the first byte alone if it starts no character.
std::string_view first_character(std::string_view text);

// `text` with control characters and invalid UTF-8 escaped.
std::string printable(std::string_view text);

// The same in double quotes, and cut if it is long.
std::string quote_text(std::string_view text);

// At most `bytes` of `text`, ending in " ..." if it was longer. No character is cut in two.
std::string shortened(std::string_view text, size_t bytes);

// In RFC 3339, to the second.
std::string time_text(Time time);

}  // namespace platoon
