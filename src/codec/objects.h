#pragma once

// Single objects, as an API server sends them, to model values. Safe to call from any thread.

#include <string>
#include <string_view>
#include <vector>

#include "codec/pod_outlook.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/pod_group.h"
#include "model/result.h"

namespace google::protobuf {
class Message;
}

namespace platoon {

// One JSON object, or the object's own message without the "k8s\0" envelope.
struct Encoded {
  std::string_view bytes;
  bool is_protobuf = false;
};

template <class T>
struct Decoded {
  T value;
  std::vector<std::string> warnings;  // Each names the object.
};

struct DecodedPod : Decoded<Pod> {
  // The reason and message of the PodScheduled condition, if that is false.
  std::string wait_reason;
  std::string wait_message;
  bool is_running = false;
  PodOutlook outlook;
};

// A pod with a field that cannot be read still uses its node, so it comes back with all that could
// be read, and with `Pod::unsupported` naming the field. For other kinds such a field is an error.
[[nodiscard]] Result<DecodedPod> decode_pod(Encoded object);
[[nodiscard]] Result<Decoded<Node>> decode_node(Encoded object);

// Returns the first field that could not be read, if any.
Result<std::string> parse_object(Encoded object, google::protobuf::Message& message);

}  // namespace platoon
