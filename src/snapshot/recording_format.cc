#include "snapshot/recording_format.h"

#include <fmt/core.h>

#include "codec/convert.h"
#include "codec/fill.h"
#include "codec/kinds.h"

namespace platoon {
namespace {

void move_to_line(DocValue& value, int line) {
  value.line = value.text_line = line;
  for (DocValue& child : value.children) move_to_line(child, line);
}

Result<DocValue> parse_recorded_line(std::string_view text, const std::string& name, int line) {
  Result<DocValue> value = parse_json_object(text, "");
  if (value) {
    move_to_line(*value, line);
    return value;
  }
  const std::string& cause = value.error().message;
  return fail(fmt::format("{}:{}{}", name, line, cause.substr(cause.starts_with(":1:") ? 2 : 0)));
}

}  // namespace

bool starts_as_recording(ByteSource& source) {
  return source.peek().starts_with(
      fmt::format(R"({{"{}":"{}")", recording::kMark, recording::kStart));
}

Result<void> stream_recording(ByteSource& source, const std::string& name,
                              const std::function<Result<void>(const DocValue&)>& sink) {
  std::string text;
  int line = 1;
  for (std::string_view piece; !(piece = source.peek()).empty();) {
    const size_t end = piece.find('\n');
    text.append(piece.substr(0, end));
    source.consume(end == std::string_view::npos ? piece.size() : end + 1);
    if (end == std::string_view::npos) continue;
    if (text.find_first_not_of(" \t\r") != std::string::npos) {
      if (Result<void> read = parse_recorded_line(text, name, line).and_then(sink); !read)
        return read;
    }
    text.clear();
    source.start_object();
    ++line;
  }
  if (!source.error().empty() && !source.is_cut())
    return fail(fmt::format("{}:{}: {}", name, line, source.error()));
  const Result<DocValue> last = parse_recorded_line(text, name, line);
  if (last) return sink(*last);
  return line > 1 ? Result<void>()
                  : fail(name + ":1: the recording is cut short within its first line");
}

Result<void> check_recording_version(const DocValue& header, std::string_view name) {
  const DocValue* field = header.find("version");
  const int64_t version = field == nullptr ? 0 : field->as_integer().value_or(0);
  if (version < 1) return fail(place_in(name, header) + ": version: expected a number above 0");
  if (version <= recording::kVersion) return {};
  return fail(
      fmt::format("{}: the recording has format version {}, and this platoon reads up to version "
                  "{}; use a newer platoon",
                  place_in(name, header), version, recording::kVersion));
}

Result<std::optional<Event>> read_recorded_event(const DocValue& line, std::string_view name) {
  const DocValue* object = line.find("object");
  if (object == nullptr || object->text_of("kind").empty())
    return fail(place_in(name, line) + ": the event has no object with a kind");
  const std::string_view kind = object->text_of("kind");
  const std::string_view version = object->text_of("apiVersion");
  const size_t slash = version.find('/');
  const ObjectKind* known =
      find_kind(kind, version.substr(0, slash == std::string_view::npos ? 0 : slash));
  const google::protobuf::Message* prototype = known == nullptr ? nullptr : known->prototype;
  if (kind == "Pod") prototype = &api::Pod::default_instance();
  if (kind == "Node") prototype = &api::Node::default_instance();
  if (prototype == nullptr) return std::nullopt;

  const std::unique_ptr<google::protobuf::Message> message(prototype->New());
  if (const std::vector<FieldProblem> problems = fill_message(*object, *message); !problems.empty())
    return fail(
        fmt::format("{}: {}: {}", place_in(name, *problems[0].value), kind, problems[0].text));
  const api::ObjectMeta& metadata = metadata_of(*message);
  if (metadata.name().empty() || (kind == "Pod" && metadata.uid().empty()))
    return fail(fmt::format("{}: {}: metadata.name or metadata.uid is missing",
                            place_in(name, *object), kind));
  const bool is_gone = line.text_of(recording::kMark) == recording::kDeleted;
  if (kind == "Pod") {
    return is_gone ? Event(PodDeleted{metadata.uid()})
                   : to_model(static_cast<api::Pod&>(*message)).value;
  }
  if (kind == "Node") {
    return is_gone ? Event(NodeDeleted{metadata.name()})
                   : to_model(static_cast<api::Node&>(*message)).value;
  }
  return is_gone ? known->deletion(metadata.ns(), metadata.name()) : known->read(*message);
}

}  // namespace platoon
