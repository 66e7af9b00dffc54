#include "codec/kinds.h"

#include <fmt/format.h>

#include <algorithm>

#include "codec/convert_storage.h"

namespace platoon {
namespace {

using google::protobuf::Message;

Namespace to_namespace(const api::Object& object) { return {to_model(object.metadata().labels())}; }

template <class Model, class Api>
ObjectKind with(Model (*convert)(const Api&), ObjectKind kind) {
  kind.model_kind = Model::kKind;
  kind.prototype = &Api::default_instance();
  kind.convert = [convert](const Message& message) {
    return std::make_shared<const Model>(convert(static_cast<const Api&>(message)));
  };
  return kind;
}

}  // namespace

const std::vector<ObjectKind>& object_kinds() {
  constexpr std::string_view kStorage = "storage.k8s.io";
  static const std::vector<ObjectKind> kinds = {
      with(to_namespace, {"Namespace", "", {"v1"}, "namespaces"}),
      with(to_claim, {"PersistentVolumeClaim", "", {"v1"}, "persistentvolumeclaims", true}),
      with(to_volume, {"PersistentVolume", "", {"v1"}, "persistentvolumes"}),
      with(to_storage_class, {"StorageClass", kStorage, {"v1"}, "storageclasses"}),
      with(to_csi_node, {"CSINode", kStorage, {"v1"}, "csinodes"}),
      with(to_csi_driver, {"CSIDriver", kStorage, {"v1"}, "csidrivers"}),
      with(to_capacity, {"CSIStorageCapacity", kStorage, {"v1"}, "csistoragecapacities", true}),
      with(to_attachment, {"VolumeAttachment", kStorage, {"v1"}, "volumeattachments"}),
  };
  return kinds;
}

const ObjectKind* find_kind(std::string_view kind, std::string_view group) {
  const auto found = std::ranges::find_if(object_kinds(), [&](const ObjectKind& known) {
    return known.kind == kind && (group.empty() || known.group == group);
  });
  return found == object_kinds().end() ? nullptr : &*found;
}

std::string ObjectKind::api_version(std::string_view version) const {
  return fmt::format("{}{}{}", group, group.empty() ? "" : "/", version);
}

std::string ObjectKind::path(std::string_view version) const {
  return fmt::format("/{}/{}/{}", group.empty() ? "api" : "apis", api_version(version), plural);
}

ObjectChange ObjectKind::deletion(const std::string& ns, const std::string& name) const {
  return {model_kind, is_namespaced ? ns + '/' + name : name};
}

ObjectChange ObjectKind::read(const Message& message) const {
  ObjectChange change = deletion(metadata_of(message).ns(), metadata_of(message).name());
  change.object = convert(message);
  return change;
}

Result<ObjectChange> ObjectKind::decode(Encoded object) const {
  const std::unique_ptr<Message> message(prototype->New());
  return parse_object(object, *message)
      .and_then([&](const std::string& problem) -> Result<ObjectChange> {
        if (!problem.empty()) return fail(problem);
        return read(*message);
      });
}

const api::ObjectMeta& metadata_of(const Message& message) {
  return static_cast<const api::ObjectMeta&>(
      message.GetReflection()->GetMessage(message, message.GetDescriptor()->FindFieldByNumber(1)));
}

api::ObjectMeta& metadata_of(Message& message) {
  return static_cast<api::ObjectMeta&>(*message.GetReflection()->MutableMessage(
      &message, message.GetDescriptor()->FindFieldByNumber(1)));
}

}  // namespace platoon
