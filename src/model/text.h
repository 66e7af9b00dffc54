#pragma once

// Other people's text, made safe for one line of a terminal or a log.

#include <string>
#include <string_view>

namespace platoon {

// With control characters and invalid UTF-8 escaped.
std::string printable(std::string_view text);

// The same in double quotes, and cut if it is long.
std::string quote_text(std::string_view text);

// At most `bytes` of `text`, ending in " ..." if it was longer. No character is cut in two.
std::string shortened(std::string_view text, size_t bytes);

}  // namespace platoon
