#pragma once

// Single objects, as an API server sends them, to model values. Safe to call from any thread.
//
// A field that cannot be read does not fail the object. A pod comes back with all that could be
// read, and with `Pod::unsupported` naming the field and the cause; a node loses that field and
// gets a warning. Only bytes that are no such object at all are an error.

#include <string>
#include <string_view>
#include <vector>

#include "model/node.h"
#include "model/pod.h"
#include "model/pod_group.h"
#include "model/result.h"

namespace platoon {

template <class T>
struct Decoded {
  T value;
  std::vector<std::string> warnings;  // Each names the object.
};

// `bytes` is the object's own message, without the "k8s\0" envelope.
[[nodiscard]] Result<Decoded<Pod>> pod_from_protobuf(std::string_view bytes);
[[nodiscard]] Result<Decoded<Node>> node_from_protobuf(std::string_view bytes);

// `json` is one object. It need not say its kind.
[[nodiscard]] Result<Decoded<Pod>> pod_from_json(std::string_view json);
[[nodiscard]] Result<Decoded<Node>> node_from_json(std::string_view json);
[[nodiscard]] Result<Decoded<PodGroup>> pod_group_from_json(std::string_view json);

}  // namespace platoon
