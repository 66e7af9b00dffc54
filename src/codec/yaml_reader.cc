#include <yaml.h>

#include <algorithm>
#include <cstring>

#include "codec/tree_builder.h"

namespace platoon {
namespace {

using Type = DocValue::Type;

std::string_view view(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

Type type_of(const yaml_event_t& event, std::string_view text) {
  const auto& scalar = event.data.scalar;
  if (scalar.style != YAML_PLAIN_SCALAR_STYLE || view(scalar.tag) == YAML_STR_TAG)
    return Type::kString;
  if (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL") {
    return Type::kNull;
  }
  if (text.size() <= 5 && DocValue{.type = Type::kBool, .text = std::string(text)}.as_bool()) {
    return Type::kBool;
  }
  if (std::strchr("0123456789+-.", text[0]) == nullptr) return Type::kString;
  return DocValue{.type = Type::kNumber, .text = std::string(text)}.as_double() ? Type::kNumber
                                                                                : Type::kString;
}

Place place_of(const yaml_mark_t& mark) {
  return {static_cast<int>(mark.line) + 1, static_cast<int>(mark.column) + 1};
}

bool handle(const yaml_event_t& event, TreeBuilder& builder) {
  const Place place = place_of(event.start_mark);
  switch (event.type) {
    case YAML_SCALAR_EVENT: {
      const auto& scalar = event.data.scalar;
      const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
      const Type type = type_of(event, text);
      return builder.scalar(type, text, place, view(scalar.anchor),
                            scalar.style >= YAML_LITERAL_SCALAR_STYLE);
    }
    case YAML_SEQUENCE_START_EVENT:
      return builder.begin(Type::kList, place, view(event.data.sequence_start.anchor));
    case YAML_MAPPING_START_EVENT:
      return builder.begin(Type::kMap, place, view(event.data.mapping_start.anchor));
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
      return builder.end();
    case YAML_ALIAS_EVENT:
      return builder.alias(view(event.data.alias.anchor), place);
    default:
      return event.type != YAML_STREAM_END_EVENT;
  }
}

int read_more(void* data, unsigned char* buffer, size_t size, size_t* count) {
  auto& source = *static_cast<ByteSource*>(data);
  const std::string_view piece = source.peek().substr(0, size);
  std::ranges::copy(piece, buffer);
  *count = piece.size();
  source.consume(piece.size());
  return piece.empty() && !source.error().empty() ? 0 : 1;
}

void report(const yaml_parser_t& parser, const ByteSource& source, TreeBuilder& builder) {
  std::string cause = parser.problem == nullptr ? "out of memory" : parser.problem;
  if (parser.error == YAML_READER_ERROR && !source.error().empty()) {
    builder.refuse(place_of(parser.mark), source.error());
  } else if (parser.error == YAML_READER_ERROR) {
    builder.refuse(Place{source.line_at(parser.problem_offset), 1}, "this is not text: " + cause);
  } else if (cause == "found character that cannot start any token") {
    // libyaml has stopped at the character, but does not name it, and a tab is hard to see.
    const auto character = static_cast<char>(*parser.buffer.pointer);
    builder.refuse(place_of(parser.problem_mark),
                   character == '\t' ? "invalid YAML: found a tab; indent with spaces"
                                     : "invalid YAML: a key or a value cannot start with " +
                                           quote_text({&character, 1}));
  } else {
    if (parser.context != nullptr) {
      cause += std::string(" ") + parser.context + " that starts on line " +
               std::to_string(parser.context_mark.line + 1);
    }
    builder.refuse(place_of(parser.problem_mark), "invalid YAML: " + cause);
  }
}

}  // namespace

void read_yaml(ByteSource& source, TreeBuilder& builder) {
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input(&parser, read_more, &source);
  yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
  for (bool goes_on = true; goes_on;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) return report(parser, source, builder);
    goes_on = handle(event, builder);
    yaml_event_delete(&event);
  }
}

}  // namespace platoon
