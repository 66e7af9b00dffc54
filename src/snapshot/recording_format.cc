#include "snapshot/recording_format.h"

#include <zlib.h>

#include <array>
#include <filesystem>

#include <fmt/core.h>

#include "codec/convert.h"
#include "codec/fill.h"
#include "codec/input_limits.h"
#include "codec/kinds.h"

namespace platoon {
namespace {

using GzipFile = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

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

bool starts_as_recording(const std::string& path) {
  std::error_code error;
  if (path == "-" || !std::filesystem::is_regular_file(path, error)) return false;
  const GzipFile file(gzopen(path.c_str(), "rbe"), gzclose);
  const std::string wanted = fmt::format(R"({{"{}":"{}")", recording::kMark, recording::kStart);
  std::string start(wanted.size(), '\0');
  return file && gzread(file.get(), start.data(), static_cast<unsigned>(start.size())) > 0 &&
         start == wanted;
}

Result<void> stream_recording(const std::string& path,
                              const std::function<Result<void>(const DocValue&)>& sink) {
  const std::string name = input_name(path);
  const GzipFile file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) return fail(name + ": the file cannot be opened");
  std::array<char, 1 << 16> piece{};
  std::string text;
  uint64_t total = 0;
  int line = 1;
  for (int count = 0; (count = gzread(file.get(), piece.data(), piece.size())) > 0;) {
    text.append(piece.data(), count);
    total += count;
    size_t start = 0;
    for (size_t end = 0; (end = text.find('\n', start)) != std::string::npos;
         start = end + 1, ++line) {
      const std::string_view whole = std::string_view(text).substr(start, end - start);
      if (whole.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      if (Result<void> read = parse_recorded_line(whole, name, line).and_then(sink); !read)
        return read;
    }
    text.erase(0, start);
    if (text.size() > limits::kObjectBytes || total > limits::kFileBytes) {
      return fail(fmt::format("{}:{}: the limit is {} MiB for a line and {} GiB for the file", name,
                              line, limits::kObjectBytes >> 20, limits::kFileBytes >> 30));
    }
  }
  int code = Z_OK;
  gzerror(file.get(), &code);
  if (code != Z_OK && code != Z_BUF_ERROR)
    return fail(fmt::format("{}:{}: the file is damaged or cannot be read", name, line));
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
