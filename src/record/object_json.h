#pragma once

#include <string>
#include <string_view>

#include <google/protobuf/message.h>

#include "model/time.h"

namespace platoon {

// Drops, at every depth, the annotations and messages that scheduling does not read, and resource
// versions, which change with every heartbeat.
void trim_object(google::protobuf::Message& message);

// One line, in Kubernetes' own form: the reverse of fill_message().
std::string object_json(const google::protobuf::Message& message, std::string_view api_version,
                        std::string_view kind);

// RFC 3339, in UTC.
std::string timestamp_text(Time time);

}  // namespace platoon
