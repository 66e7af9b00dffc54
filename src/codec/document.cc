#include "codec/document.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/core.h>

#include "codec/tree_builder.h"

namespace platoon {
namespace {

using Reader = void (*)(ByteSource&, TreeBuilder&);

bool reads(Reader reader, std::string_view text) {
  ByteSource source(text);
  const DocumentSink discard{[](const DocValue& /*document*/) { return Result<void>(); }};
  TreeBuilder builder("", 1, source, discard);
  reader(source, builder);
  return !builder.error();
}

// YAML's flow style can start just like JSON. Only a small text is worth reading twice to tell.
Reader reader_for(ByteSource& source) {
  const std::string_view text = source.peek();
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || (text[first] != '{' && text[first] != '['))
    return read_yaml;
  if (source.is_last_piece())
    return reads(read_json, text) || !reads(read_yaml, text) ? read_json : read_yaml;
  const size_t key = text.find_first_not_of("{[ \t\r\n");
  return key == std::string_view::npos || text[key] == '"' ? read_json : read_yaml;
}

Result<void> read(ByteSource& source, std::string_view name, int first_line, Reader reader,
                  const DocumentSink& sink) {
  TreeBuilder builder(name, first_line, source, sink);
  reader(source, builder);
  if (builder.error()) return fail(*builder.error());
  return {};
}

DocumentSink collect_in(std::vector<DocValue>& documents) {
  return {[&documents](DocValue document) {
    documents.push_back(std::move(document));
    return Result<void>();
  }};
}

// A number's text without its sign, and without the underscores that YAML allows in it.
std::string magnitude_of(std::string_view text) {
  std::string digits(text.substr(text.starts_with('+') || text.starts_with('-') ? 1 : 0));
  std::erase(digits, '_');
  return digits;
}

}  // namespace

const DocValue* DocValue::find(std::string_view name) const {
  if (!is_map()) return nullptr;
  const auto found = std::ranges::find(children, name, &DocValue::key);
  return found == children.end() ? nullptr : &*found;
}

std::string_view DocValue::text_of(std::string_view name) const {
  const DocValue* member = find(name);
  return member != nullptr && member->is_scalar() ? std::string_view(member->text) : "";
}

std::optional<bool> DocValue::as_bool() const {
  using Words = std::array<std::string_view, 11>;
  constexpr Words kTrue = {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON", "y", "Y"};
  constexpr Words kFalse = {"false", "False", "FALSE", "no", "No", "NO",
                            "off",   "Off",   "OFF",   "n",  "N"};
  if (type != Type::kBool) return std::nullopt;
  if (std::ranges::count(kTrue, text) > 0) return true;
  if (std::ranges::count(kFalse, text) > 0) return false;
  return std::nullopt;
}

std::optional<double> DocValue::as_double() const {
  if (type != Type::kNumber) return std::nullopt;
  const std::string digits = magnitude_of(text);
  const char* end = digits.data() + digits.size();
  if (digits.empty() || (std::isdigit(static_cast<uint8_t>(digits[0])) == 0 && digits[0] != '.')) {
    return std::nullopt;
  }
  double value = 0;
  uint64_t whole = 0;
  const bool is_hex = digits.starts_with("0x");
  // In YAML 1.1 a leading zero makes a whole number octal.
  const auto based = std::from_chars(digits.data() + (is_hex ? 2 : 0), end, whole, is_hex ? 16 : 8);
  if (digits[0] == '0' && based.ptr == end && based.ec == std::errc()) {
    value = static_cast<double>(whole);
  } else {
    const auto decimal = std::from_chars(digits.data(), end, value);
    if (decimal.ptr != end || decimal.ec != std::errc()) return std::nullopt;
  }
  return text.starts_with('-') ? -value : value;
}

std::optional<int64_t> DocValue::as_integer() const {
  // Larger numbers lose digits in a double. No field that is read comes near them.
  constexpr double kExact = 9007199254740992;
  const std::optional<double> value = as_double();
  if (!value || *value > kExact || *value < -kExact) return std::nullopt;
  const auto whole = static_cast<int64_t>(*value);
  return static_cast<double>(whole) == *value ? std::optional(whole) : std::nullopt;
}

std::string DocValue::describe() const {
  switch (type) {
    case Type::kNull:
      return "nothing";
    case Type::kBool:
      return "the boolean " + text;
    case Type::kNumber:
      return fmt::format("the number {:.40}", text);
    case Type::kString:
      return "the string " + quote_text(text);
    case Type::kList:
      return "a list";
    case Type::kMap:
      break;
  }
  return "a map";
}

Result<std::vector<DocValue>> parse_documents(std::string_view text, std::string_view name,
                                              int first_line) {
  ByteSource source(text);
  std::vector<DocValue> documents;
  return read(source, name, first_line, reader_for(source), collect_in(documents)).map([&] {
    return std::move(documents);
  });
}

Result<DocValue> parse_json_object(std::string_view text, std::string_view name) {
  ByteSource source(text);
  std::vector<DocValue> documents;
  if (Result<void> done = read(source, name, 1, read_json, collect_in(documents)); !done) {
    return fail(done.error());
  }
  if (documents.size() != 1 || !documents[0].is_map()) {
    return fail(fmt::format("{}: expected one JSON object", name));
  }
  return std::move(documents[0]);
}

Result<void> stream_documents(const std::string& path, const DocumentSink& sink) {
  Result<ByteSource> source = ByteSource::open(path);
  if (!source) return fail(fmt::format("{}: {}", input_name(path), source.error().message));
  return stream_documents(*source, input_name(path), sink);
}

Result<void> stream_documents(ByteSource& source, std::string_view name, const DocumentSink& sink) {
  return read(source, name, 1, reader_for(source), sink);
}

Result<std::vector<DocValue>> read_documents(const std::string& path) {
  std::vector<DocValue> documents;
  return stream_documents(path, collect_in(documents)).map([&] { return std::move(documents); });
}

std::string input_name(const std::string& path) {
  return path == "-" ? "standard input" : printable(path);
}

std::string place_in(std::string_view name, const DocValue& value) {
  return fmt::format("{}:{}:{}", name, value.line, value.column);
}

}  // namespace platoon
