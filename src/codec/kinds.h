#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "codec/objects.h"
#include "model/object.h"

namespace google::protobuf {
class Message;
}

namespace platoon {

namespace api {
class ObjectMeta;
}

// A kind that scheduling reads, other than Pod and Node. The daemon, the recorder and the reader of
// snapshots all go by this one table.
struct ObjectKind {
  std::string_view kind;
  std::string_view group;                  // Empty for the core group.
  std::vector<std::string_view> versions;  // Best first. Any other that a server has will do too.
  std::string_view plural;
  bool is_namespaced = false;
  // A server may lack it. It comes as JSON, since only its fields' names are stable.
  bool is_optional = false;
  std::string_view key_prefix;  // Keeps keys apart where several kinds share a model type.

  std::string_view model_kind;
  const google::protobuf::Message* prototype = nullptr;
  std::function<std::shared_ptr<const void>(const google::protobuf::Message&)> convert;

  std::string api_version(std::string_view version) const;
  std::string resource() const;  // As kubectl and RBAC name it: "csinodes.storage.k8s.io".
  // The collection across all namespaces: "/apis/storage.k8s.io/v1/csinodes".
  std::string path(std::string_view version) const;
  ObjectChange read(const google::protobuf::Message& message) const;
  [[nodiscard]] Result<ObjectChange> decode(Encoded object) const;
  ObjectChange deletion(const std::string& ns, const std::string& name) const;
};

const std::vector<ObjectKind>& object_kinds();
// Null if there is none. An empty `group` stands for any.
const ObjectKind* find_kind(std::string_view kind, std::string_view group);

// `message` is any Kubernetes object, whose first field is always its metadata.
const api::ObjectMeta& metadata_of(const google::protobuf::Message& message);
api::ObjectMeta& metadata_of(google::protobuf::Message& message);

}  // namespace platoon
