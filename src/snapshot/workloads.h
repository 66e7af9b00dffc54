#pragma once

// The kinds of object that stand for pods which are yet to be made.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <google/protobuf/message.h>

#include "model/result.h"

namespace platoon {

class Expansion;

struct KindName {
  std::string_view kind;
  std::string_view group;
};

// Plays the controller of one kind.
struct Operator {
  KindName name;
  const google::protobuf::Message* prototype = nullptr;
  // Null for a kind that has no namespace or pods of its own, and which workloads refer to.
  std::function<Result<void>(const google::protobuf::Message&, Expansion&)> expand;
};

struct ReadWorkload {
  const Operator* maker = nullptr;
  std::string place;    // "FILE:LINE:COLUMN: KIND NAME".
  std::string version;  // Without the group.
  std::unique_ptr<google::protobuf::Message> object;
};

const std::vector<Operator>& operators();
// Null if there is none. An empty group stands for any.
const Operator* find_operator(KindName name);

// Its name among the workloads that were read.
std::string workload_slot(KindName kind, std::string_view ns, std::string_view name);

// Checks every template and count in it. The error is "PATH: cause".
Result<void> validate_workload(const google::protobuf::Message& workload);

}  // namespace platoon
