#include "codec/objects.h"

#include "codec/convert.h"
#include "codec/fill.h"
#include "codec/old_devices.h"
#include "codec/timestamp.h"
#include "model/integer.h"
#include "proto/resource.pb.h"

namespace platoon {

Result<std::string> parse_object(Encoded object, google::protobuf::Message& message) {
  if (object.is_protobuf) {
    if (message.ParseFromArray(object.bytes.data(), static_cast<int>(object.bytes.size())))
      return "";
    return fail("the protobuf encoding is damaged");
  }
  return parse_json_object(object.bytes, "object").map([&](DocValue document) {
    // The items of a list do not say their version.
    if (message.GetDescriptor()->file() == api::ResourceSlice::descriptor()->file())
      upgrade_devices(document);
    const std::vector<FieldProblem> problems = fill_message(document, message);
    return problems.empty() ? "" : problems.front().text;
  });
}

namespace {

PodOutlook outlook_of(const api::ObjectMeta& metadata) {
  PodOutlook outlook;
  for (const auto& note : metadata.annotations()) {
    if (note.key() == PodOutlook::kPlace) {
      outlook.place = static_cast<int>(std::clamp<int64_t>(parse_integer(note.value()).value_or(0),
                                                           0, std::numeric_limits<int>::max()));
    }
    if (note.key() == PodOutlook::kStartsBy) outlook.starts_by = parse_timestamp(note.value());
    if (note.key() == PodOutlook::kQueue) outlook.queue = note.value();
  }
  return outlook;
}

}  // namespace

Result<DecodedPod> decode_pod(Encoded object) {
  // Reusing the message saves most of its allocations.
  thread_local api::Pod message;
  message.Clear();
  return parse_object(object, message).map([&](const std::string& problem) {
    DecodedPod decoded{to_model(message)};
    decoded.value.health = health_of(message.status(), PodHealth::kUnready);
    decoded.is_running = message.status().phase() == "Running";
    decoded.outlook = outlook_of(message.metadata());
    if (!problem.empty()) {
      decoded.value.unsupported = "The pod cannot be read: " + problem;
      decoded.warnings.push_back(printable("pod " + decoded.value.key()) + ": " + problem);
    }
    for (const api::Condition& condition : message.status().conditions()) {
      if (condition.type() != "PodScheduled" || condition.status() != "False") continue;
      decoded.wait_reason = condition.reason();
      decoded.wait_message = condition.message();
    }
    return decoded;
  });
}

Result<Decoded<Node>> decode_node(Encoded object) {
  thread_local api::Node message;
  message.Clear();
  return parse_object(object, message)
      .and_then([&](const std::string& problem) -> Result<Decoded<Node>> {
        // The field may be a taint, so the node is not safe to use.
        if (!problem.empty()) return fail(problem);
        return to_model(message);
      });
}

}  // namespace platoon
