#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "codec/tree_builder.h"

namespace platoon {
namespace {

using Type = DocValue::Type;

// RapidJSON fixes the names in these two classes.
// NOLINTBEGIN(readability-identifier-naming)
class Stream {
 public:
  using Ch = char;

  explicit Stream(ByteSource& source) : source_(&source), piece_(source.peek()) {}

  bool at_end() const { return at_ == piece_.size(); }
  Place place() const { return place_; }
  // The start of the last token, if that is `length` long.
  Place place_before(size_t length) const {
    return {place_.line, std::max(place_.column - static_cast<int>(length), 1)};
  }
  // Lets the source know how far the parser is.
  void sync() {
    source_->consume(at_);
    piece_.remove_prefix(at_);
    at_ = 0;
  }

  char Peek() const { return at_end() ? '\0' : piece_[at_]; }
  char Take() {
    if (at_end()) return '\0';
    const char taken = piece_[at_++];
    place_ = taken == '\n' ? Place{place_.line + 1, 1} : Place{place_.line, place_.column + 1};
    if (at_end()) {
      sync();
      piece_ = source_->peek();
    }
    return taken;
  }
  static size_t Tell() { return 0; }
  // For parsing in place, which is not used.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*character*/) {}
  static size_t PutEnd(char* /*begin*/) { return 0; }

 private:
  ByteSource* source_;
  std::string_view piece_;
  size_t at_ = 0;
  Place place_;
};

struct Handler : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
  Handler(Stream& from, TreeBuilder& to) : stream(&from), builder(&to) {}

  bool scalar(Type type, std::string_view text, size_t quotes = 0) const {
    return builder->scalar(type, text, stream->place_before(text.size() + quotes));
  }
  bool end() const {
    stream->sync();
    return builder->end();
  }

  bool Null() const { return scalar(Type::kNull, "null"); }
  bool Bool(bool value) const { return scalar(Type::kBool, value ? "true" : "false"); }
  bool RawNumber(const char* text, size_t length, bool /*copy*/) const {
    return scalar(Type::kNumber, {text, length});
  }
  bool String(const char* text, size_t length, bool /*copy*/) const {
    return scalar(Type::kString, {text, length}, 2);
  }
  bool StartObject() const { return builder->begin(Type::kMap, stream->place_before(1)); }
  bool StartArray() const { return builder->begin(Type::kList, stream->place_before(1)); }
  bool EndObject(size_t /*members*/) const { return end(); }
  bool EndArray(size_t /*items*/) const { return end(); }

  Stream* stream;
  TreeBuilder* builder;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

void read_json(ByteSource& source, TreeBuilder& builder) {
  constexpr unsigned kFlags =
      rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNumbersAsStringsFlag;
  Stream stream(source);
  Handler handler(stream, builder);
  rapidjson::Reader reader;
  for (rapidjson::SkipWhitespace(stream); !stream.at_end(); rapidjson::SkipWhitespace(stream)) {
    const rapidjson::ParseResult result = reader.Parse<kFlags>(stream, handler);
    if (!result.IsError()) continue;
    if (!source.error().empty()) break;
    builder.refuse(stream.place(),
                   stream.at_end()
                       ? "the JSON ends in the middle of a value: it is truncated"
                       : std::string("invalid JSON: ") + GetParseError_En(result.Code()));
    return;
  }
  if (!source.error().empty()) builder.refuse(stream.place(), source.error());
}

}  // namespace platoon
