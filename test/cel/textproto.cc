#include "cel/textproto.h"

#include <stdexcept>

#include <absl/strings/escaping.h>
#include <re2/re2.h>

namespace platoon::test {
namespace {

bool consume(re2::StringPiece& rest, const RE2& pattern, std::string* capture = nullptr) {
  static const RE2 kFiller(R"((?:[\s,;]|#.*)*)");
  RE2::Consume(&rest, kFiller);
  return capture ? RE2::Consume(&rest, pattern, capture) : RE2::Consume(&rest, pattern);
}

void read_fields(re2::StringPiece& rest, TextField& message) {
  static const RE2 kName(R"((\w+|\[[^\]]*\])\s*:?)");
  static const RE2 kOpening("[{]");
  static const RE2 kClosing("[}]");
  static const RE2 kWord(R"(([-+.\w]+|\[[^\]]*\]))");
  static const RE2 kString(R"(("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'))");
  for (std::string name; consume(rest, kName, &name);) {
    TextField& field = message.fields.emplace_back(TextField{.name = name});
    if (consume(rest, kOpening)) {
      read_fields(rest, field);
      if (!consume(rest, kClosing)) throw std::runtime_error(name + " is not closed");
    } else if (!consume(rest, kWord, &field.text)) {
      for (std::string quoted, piece; consume(rest, kString, &quoted); field.text += piece) {
        if (!absl::CUnescape(quoted.substr(1, quoted.size() - 2), &piece)) {
          throw std::runtime_error("bad escape in " + quoted);
        }
      }
    }
  }
}

}  // namespace

const TextField* TextField::find(std::string_view wanted) const {
  for (const TextField& field : fields) {
    if (field.name == wanted) return &field;
  }
  return nullptr;
}

const TextField& TextField::at(std::string_view wanted) const {
  if (const TextField* field = find(wanted)) return *field;
  throw std::runtime_error(name + " has no " + std::string(wanted));
}

TextField parse_textproto(const std::string& text) {
  re2::StringPiece rest = text;
  TextField root;
  read_fields(rest, root);
  if (!rest.empty()) throw std::runtime_error("cannot read " + std::string(rest.substr(0, 80)));
  return root;
}

}  // namespace platoon::test
