#include "kubeclient/encoding.h"

#include <nlohmann/json.hpp>

#include "proto/wire.pb.h"

namespace platoon::kube {
namespace {

using Json = nlohmann::json;

constexpr size_t kMostEventBytes = 64 << 20;
// Writing a value out again recurses. The cut leaves an object that is too deep without its depths.
constexpr int kMostDepth = 64;

Json parse(std::string_view text) {
  return Json::parse(
      text,
      [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) { return depth < kMostDepth; },
      /*allow_exceptions=*/false);
}

const Json& member(const Json& object, const char* key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

std::string text_of(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

Item json_item(const Json& object) {
  const Json& meta = member(object, "metadata");
  return {{text_of(meta, "namespace"), text_of(meta, "name"), text_of(meta, "uid"),
           text_of(meta, "resourceVersion")},
          object.dump()};
}

Item protobuf_item(std::string bytes) {
  wire::Identity object;
  object.ParseFromString(bytes);  // The metadata comes first, so damage further on leaves it whole.
  const wire::Identity::Meta& meta = object.metadata();
  return {{meta.ns(), meta.name(), meta.uid(), meta.resource_version()}, std::move(bytes)};
}

std::optional<WatchEvent> read_event(std::string_view frame, bool protobuf) {
  WatchEvent event;
  if (protobuf) {
    wire::WatchEvent message;
    if (!message.ParseFromArray(frame.data(), static_cast<int>(frame.size()))) return std::nullopt;
    event.type = message.type();
    if (event.type == "ERROR")
      return WatchEvent{event.type, {}, read_status(message.object().raw(), true)};
    event.object = protobuf_item(unwrap(message.object().raw()).value_or(""));
    return event;
  }
  const Json json = parse(frame);
  if (!json.is_object()) return std::nullopt;
  event = {text_of(json, "type"), json_item(member(json, "object"))};
  if (event.type == "ERROR") event.status = read_status(event.object.bytes, false);
  return event;
}

}  // namespace

std::optional<Page> read_page(std::string_view body, bool protobuf) {
  Page page;
  if (protobuf) {
    wire::List list;
    if (!list.ParseFromString(unwrap(body).value_or(""))) return std::nullopt;
    page = {list.metadata().resource_version(), list.metadata().next_page()};
    for (std::string& item : *list.mutable_items())
      page.items.push_back(protobuf_item(std::move(item)));
  } else {
    const Json list = parse(body);
    page = {text_of(member(list, "metadata"), "resourceVersion"),
            text_of(member(list, "metadata"), "continue")};
    for (const Json& item : member(list, "items")) page.items.push_back(json_item(item));
  }
  if (page.version.empty()) return std::nullopt;
  return page;
}

// In protobuf a frame follows its length, in four bytes. In JSON it is a line.
bool WatchDecoder::feed(std::string_view data, bool protobuf,
                        const std::function<bool(const WatchEvent&)>& handle) {
  buffer_ += data;
  if (!protobuf && data.find('\n') == std::string_view::npos)
    return buffer_.size() <= kMostEventBytes;
  std::string_view left = buffer_;
  while (!protobuf || left.size() >= 4) {
    size_t length = protobuf ? 0 : left.find('\n');
    for (size_t i = 0; protobuf && i < 4; ++i) length = length << 8 | static_cast<uint8_t>(left[i]);
    const size_t framing = protobuf ? 4 : 1;
    if (length == std::string_view::npos || left.size() < length + framing) break;
    const std::optional<WatchEvent> event =
        read_event(left.substr(protobuf ? 4 : 0, length), protobuf);
    if (length > 0 && (!event || !handle(*event))) return false;
    left.remove_prefix(length + framing);
  }
  buffer_.erase(0, buffer_.size() - left.size());
  return buffer_.size() <= kMostEventBytes;
}

}  // namespace platoon::kube
