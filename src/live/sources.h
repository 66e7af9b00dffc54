#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codec/kinds.h"
#include "codec/objects.h"
#include "kubeclient/discovery.h"
#include "kubeclient/reflector.h"
#include "live/observation.h"

namespace platoon {

// A collection that the daemon follows, and how its objects become observations.
struct Source {
  kube::Reflector::Options options;
  std::function<Result<Decoded<Observation>>(Encoded)> read;
  std::function<Event(const kube::Identity&)> deletion;
  // Whether an object that cannot be read counts as gone. Otherwise its last good copy stands.
  bool drops_unreadable = true;
  const ObjectKind* kind = nullptr;  // Null for pods and nodes.
};

// `discovery` must outlive them.
std::vector<Source> sources(kube::Discovery& discovery);

}  // namespace platoon
