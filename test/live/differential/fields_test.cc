// Each field of the kinds that placement depends on is read, or listed in proto/unread_fields.txt.
// PLATOON_OPENAPI names a swagger.json to check in place of the API server's.
#include <google/protobuf/descriptor.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "live/differential/release.h"
#include "live/live_test.h"
#include "proto/resource.pb.h"
#include "proto/storage.pb.h"

namespace platoon::test {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using Json = nlohmann::json;

const FieldDescriptor* field_named(const Descriptor& message, const std::string& name) {
  for (int i = 0; i < message.field_count(); ++i) {
    const FieldDescriptor* field = message.field(i);
    if (field->name() == "inlined") field = field_named(*field->message_type(), name);
    if (field != nullptr && field->json_name() == name) return field;
  }
  return nullptr;
}

// Both hold names such as "PodSpec.hostname".
struct Fields {
  std::set<std::string> read;
  std::set<std::string> unread;

  void walk(const Json& definitions, const std::string& type, const Descriptor& message) {
    const Json properties = definitions.at(type).value("properties", Json::object());
    for (const auto& property : properties.items()) {
      if (property.key() == "apiVersion" || property.key() == "kind") continue;
      const FieldDescriptor* field = field_named(message, property.key());
      (field == nullptr ? unread : read)
          .insert(type.substr(type.rfind('.') + 1) + '.' + property.key());
      const Descriptor* inner = field == nullptr ? nullptr : field->message_type();
      if (inner != nullptr && inner->name().ends_with("Entry"))
        inner = inner->field(1)->message_type();
      if (inner == nullptr || inner == api::RawJson::descriptor()) continue;
      const Json& schema = property.value();
      const std::string reference =
          schema.value("items", schema.value("additionalProperties", schema)).at("$ref");
      walk(definitions, reference.substr(reference.rfind('/') + 1), *inner);
    }
  }
};

std::set<std::string> listed_fields() {
  std::set<std::string> names;
  std::istringstream text(read_file(source_path("proto/unread_fields.txt")));
  std::string type;
  for (std::string line; std::getline(text, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    for (std::string word; words >> word;) {
      if (word.ends_with(':')) {
        type = word.substr(0, word.size() - 1) + '.';
      } else {
        names.insert(type + word);
      }
    }
  }
  return names;
}

TEST(ApiFields, AreReadOrListedAsUnread) {
  REQUIRE_CONTROL_PLANE();
  const char* file = std::getenv("PLATOON_OPENAPI");
  const Json definitions =
      Json::parse(file != nullptr ? read_file(file) : LiveCluster().call("GET", "/openapi/v2"))
          .at("definitions");
  Fields fields;
  for (const auto& [type, message] : std::map<std::string, const Descriptor*>{
           {"core.v1.Pod", api::Pod::descriptor()},
           {"core.v1.Node", api::Node::descriptor()},
           {"core.v1.PersistentVolume", api::PersistentVolume::descriptor()},
           {"core.v1.PersistentVolumeClaim", api::PersistentVolumeClaim::descriptor()},
           {"storage.v1.StorageClass", api::StorageClass::descriptor()},
           {"storage.v1.CSINode", api::CsiNode::descriptor()},
           {"storage.v1.CSIDriver", api::CsiDriver::descriptor()},
           {"storage.v1.CSIStorageCapacity", api::CsiStorageCapacity::descriptor()},
           {"storage.v1.VolumeAttachment", api::VolumeAttachment::descriptor()},
           {"resource.v1.ResourceClaim", api::ResourceClaim::descriptor()},
           {"resource.v1.ResourceClaimTemplate", api::ResourceClaimTemplate::descriptor()},
           {"resource.v1.ResourceSlice", api::ResourceSlice::descriptor()},
           {"resource.v1.DeviceClass", api::DeviceClass::descriptor()}}) {
    const bool may_be_absent = file != nullptr || minor_version() < 34;
    if (type.starts_with("resource.") && may_be_absent &&
        !definitions.contains("io.k8s.api." + type))
      continue;
    fields.walk(definitions, "io.k8s.api." + type, *message);
  }
  ASSERT_THAT(fields.read, testing::Contains("Toleration.operator"));

  const std::set<std::string> listed = listed_fields();
  for (const std::string& name : fields.unread)
    EXPECT_TRUE(listed.contains(name)) << name << " is neither read nor listed";
  for (const std::string& name : listed) {
    EXPECT_TRUE(fields.unread.contains(name) || !fields.read.contains(name))
        << name << " is listed, but read";
  }
}

}  // namespace
}  // namespace platoon::test
