#include "cel/lexer.h"

#include <utf8.h>

#include <algorithm>
#include <charconv>

#include "model/text.h"

namespace platoon::cel {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kNameCharacters =
    "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

// Each function here takes what it reads off the front of `rest`.
std::string_view take(std::string_view& rest, size_t count) {
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(taken.size());
  return taken;
}

std::string_view take_all(std::string_view& rest, std::string_view characters) {
  return take(rest, rest.find_first_not_of(characters));
}

bool has_at(std::string_view text, size_t index, std::string_view characters) {
  return index < text.size() && characters.find(text[index]) != std::string_view::npos;
}

void skip_blanks(std::string_view& rest) {
  take_all(rest, " \t\r\n\f");
  while (rest.starts_with("//")) {
    take(rest, rest.find('\n'));
    take_all(rest, " \t\r\n\f");
  }
}

Result<Token> read_integer(std::string_view digits, int base, std::string_view& rest) {
  uint64_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number, base).ec != std::errc()) {
    return fail("the number is not a 64-bit integer");
  }
  const bool is_unsigned = has_at(rest, 0, "uU");
  if (is_unsigned) take(rest, 1);
  return Token{.kind = is_unsigned ? Token::Kind::kLiteral : Token::Kind::kMagnitude,
               .value = Value(number)};
}

Result<Token> read_number(std::string_view& rest) {
  if (rest.starts_with("0x")) {
    take(rest, 2);
    return read_integer(take_all(rest, "0123456789abcdefABCDEF"), 16, rest);
  }
  const std::string_view digits = take_all(rest, kDigits);
  if (rest.starts_with('.') && has_at(rest, 1, kDigits)) {
    take(rest, 1);
    take_all(rest, kDigits);
  }
  const size_t exponent = has_at(rest, 1, "+-") ? 2 : 1;
  if (has_at(rest, 0, "eE") && has_at(rest, exponent, kDigits)) {
    take(rest, exponent);
    take_all(rest, kDigits);
  }
  if (digits.end() == rest.begin()) return read_integer(digits, 10, rest);
  // A long double tells a number that is too large from one that rounds to zero.
  double number = 0;
  long double wide = 0;
  if (std::from_chars(digits.begin(), rest.begin(), number).ec != std::errc() &&
      (std::from_chars(digits.begin(), rest.begin(), wide).ec != std::errc() || wide > 1)) {
    return fail("the number does not fit a double");
  }
  return Token{.kind = Token::Kind::kLiteral, .value = Value(number)};
}

// `rest` starts after the backslash.
Result<std::string> read_escape(std::string_view& rest, bool is_bytes) {
  constexpr std::string_view kLetters = "abfnrtv\\?\"'`";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\?\"'`";
  const std::string_view start = rest;
  const auto invalid = [&] { return fail("invalid escape \\" + printable(start.substr(0, 1))); };
  if (has_at(rest, 0, kLetters)) return std::string(1, kMeanings[kLetters.find(take(rest, 1))]);
  const bool is_octal = has_at(rest, 0, "0123");
  if (!is_octal && !has_at(rest, 0, is_bytes ? "xX" : "xXuU")) return invalid();
  size_t width = 3;
  if (!is_octal) {
    const char letter = take(rest, 1)[0];
    width = letter == 'U' ? 8 : letter == 'u' ? 4 : 2;
  }
  const std::string_view digits = take(rest, width);
  uint32_t point = 0;
  const char* stop = std::from_chars(digits.begin(), digits.end(), point, is_octal ? 8 : 16).ptr;
  if (digits.size() != width || stop != digits.end()) return invalid();
  if (is_bytes) return std::string(1, static_cast<char>(point));
  try {
    return utf8::utf32to8(std::u32string(1, point));
  } catch (const utf8::invalid_code_point&) {
    return invalid();
  }
}

Result<Token> read_string(std::string_view& rest, bool is_bytes, bool is_raw) {
  const bool is_long = rest.starts_with("'''") || rest.starts_with("\"\"\"");
  const std::string_view quote = take(rest, is_long ? 3 : 1);
  std::string text;
  while (!rest.starts_with(quote)) {
    if (rest.empty() || (!is_long && has_at(rest, 0, "\r\n"))) {
      return fail("the string has no closing quote");
    }
    const char c = take(rest, 1)[0];
    if (c == '\\' && !is_raw) {
      const Result<std::string> escaped = read_escape(rest, is_bytes);
      if (!escaped) return fail(escaped.error());
      text += *escaped;
    } else if (c != '\r') {
      text += c;
    } else if (!rest.starts_with('\n')) {
      text += '\n';
    }
  }
  take(rest, quote.size());
  return Token{.kind = Token::Kind::kLiteral,
               .value = is_bytes ? Value::of_bytes(text) : Value::of_string(text)};
}

Token read_word(std::string_view& rest) {
  const std::string_view word = take_all(rest, kNameCharacters);
  if (word == "null") return {.kind = Token::Kind::kLiteral};
  if (word == "true" || word == "false") {
    return {.kind = Token::Kind::kLiteral, .value = Value(word == "true")};
  }
  return {.kind = word == "in" ? Token::Kind::kSymbol : Token::Kind::kName};
}

Result<Token> read_token(std::string_view& rest) {
  if (rest.empty()) return Token{};
  if (has_at(rest, rest.starts_with('.') ? 1 : 0, kDigits)) return read_number(rest);
  const bool is_bytes = has_at(rest, 0, "bB");
  const bool is_raw = has_at(rest, is_bytes ? 1 : 0, "rR");
  if (const size_t prefix = is_bytes + is_raw; has_at(rest, prefix, "'\"")) {
    take(rest, prefix);
    return read_string(rest, is_bytes, is_raw);
  }
  if (has_at(rest, 0, kNameCharacters)) return read_word(rest);
  if (rest.starts_with('`')) {
    const size_t end = rest.find('`', 1);
    if (end == std::string_view::npos) return fail("the name has no closing backtick");
    take(rest, end + 1);
    return Token{.kind = Token::Kind::kQuotedName};
  }
  const bool is_pair = rest.starts_with("&&") || rest.starts_with("||") ||
                       (has_at(rest, 0, "=!<>") && has_at(rest, 1, "="));
  if (!is_pair && !has_at(rest, 0, "()[]{}.,?:+-*/%!<>")) {
    return fail("unexpected " + quote_text(first_character(rest)));
  }
  take(rest, is_pair ? 2 : 1);
  return Token{.kind = Token::Kind::kSymbol};
}

void advance(Place& place, std::string_view text) {
  for (const char32_t c : utf8::utf8to32(text)) {
    if (c == '\n') {
      place = {place.line + 1, 1};
    } else {
      ++place.column;
    }
  }
}

}  // namespace

Result<std::vector<Token>> tokenize(std::string_view source) {
  if (!utf8::is_valid(source)) return fail("the expression is not UTF-8");
  std::vector<Token> tokens;
  Place place;
  const char* start = source.begin();
  do {
    skip_blanks(source);
    advance(place, {start, source.begin()});
    start = source.begin();
    Result<Token> token = read_token(source);
    if (!token) return place.fail(token.error().message);
    token->place = place;
    token->text = {start, source.begin()};
    tokens.push_back(std::move(*token));
  } while (tokens.back().kind != Token::Kind::kEnd);
  return tokens;
}

}  // namespace platoon::cel
