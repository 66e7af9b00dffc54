#pragma once

#include <map>
#include <string>
#include <vector>

#include <google/protobuf/message.h>

#include "record/aliases.h"

namespace platoon {

// Replaces the names in messages of proto/. Every string counts as a name unless it is known to
// mean something to the scheduler, so a field that is added later is hidden by default.
class Anonymizer {
 public:
  // The words of `kept` stay, as a configuration that names queues or namespaces needs.
  explicit Anonymizer(const std::vector<std::string>& kept);

  // Pass every object of the snapshot to study() before the first apply(). It changes no object.
  void study(google::protobuf::Message& object);
  void apply(google::protobuf::Message& object);

 private:
  void visit(google::protobuf::Message& message, const google::protobuf::FieldDescriptor* holder);
  std::string image_alias(const std::string& image);

  Aliases aliases_;
  std::map<std::string, size_t> images_;
  bool is_studying_ = false;
};

}  // namespace platoon
