#pragma once

// The kinds of object that stand for pods which are yet to be made.

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <google/protobuf/message.h>

#include "model/result.h"

namespace platoon {

class Expansion;

// Plays the controller of one kind.
struct Operator {
  std::string_view kind;
  std::string_view group;
  const google::protobuf::Message* prototype = nullptr;
  std::function<Result<void>(const google::protobuf::Message&, Expansion&)> expand;
};

struct ReadWorkload {
  const Operator* maker = nullptr;
  std::string place;  // "FILE:LINE:COLUMN: KIND NAME".
  std::unique_ptr<google::protobuf::Message> object;
};

// Null if there is none. An empty `group` stands for any.
const Operator* find_operator(std::string_view kind, std::string_view group);

// Its name among the workloads that were read. `key` is "namespace/name".
std::string workload_slot(std::string_view kind, std::string_view group, std::string_view key);

// Checks every template and count in it. The error is "PATH: cause".
Result<void> validate_workload(const google::protobuf::Message& workload);

}  // namespace platoon
