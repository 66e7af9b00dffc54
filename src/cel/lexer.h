#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cel/value.h"
#include "model/result.h"

namespace platoon::cel {

// Lines and columns start at 1. Columns count characters, not bytes.
struct Place {
  int line = 1;
  int column = 1;

  tl::unexpected<Error> fail(const std::string& cause) const {
    return platoon::fail(std::to_string(line) + ":" + std::to_string(column) + ": " + cause);
  }
};

struct Token {
  enum class Kind : uint8_t {
    kEnd,
    kSymbol,  // Punctuation, and `in`.
    kName,
    kQuotedName,  // In backticks.
    kLiteral,
    kMagnitude,  // An int, held as a uint: whether it fits depends on the sign before it.
  };

  Kind kind = Kind::kEnd;
  Place place;
  std::string_view text;  // Points into the source.
  Value value;
};

// The last token is the only kEnd.
Result<std::vector<Token>> tokenize(std::string_view source);

}  // namespace platoon::cel
