#pragma once

// Protobuf's text format, read without a schema.

#include <string>
#include <string_view>
#include <vector>

namespace platoon::test {

struct TextField {
  std::string name;
  std::string text;  // Of a scalar, less quotes and escapes.
  std::vector<TextField> fields;

  // The first field of that name, or null.
  const TextField* find(std::string_view wanted) const;
  // Throws if there is none.
  const TextField& at(std::string_view wanted) const;
};

// Throws on text that it cannot read.
TextField parse_textproto(const std::string& text);

}  // namespace platoon::test
