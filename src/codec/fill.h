#pragma once

#include <string>
#include <vector>

#include "codec/document.h"

namespace google::protobuf {
class Message;
}

namespace platoon {

struct FieldProblem {
  const DocValue* value;
  std::string text;  // The field's path and the cause.
};

// Fills a message of proto/ from the JSON form of the same object. It skips and returns the fields
// that cannot be read. It also skips unknown fields, and returns those only if `strict`.
std::vector<FieldProblem> fill_message(const DocValue& object, google::protobuf::Message& message,
                                       bool strict = false);

}  // namespace platoon
