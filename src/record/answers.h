#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <google/protobuf/message.h>

#include "cel/selector.h"

namespace platoon {

// A device selector, or a HyperNode's pattern, may test any part of a name, so no replacing of
// names can keep its meaning. An anonymized recording holds its answers instead: each device says
// which selectors it meets, and a HyperNode lists the members that its patterns match.
class Answers {
 public:
  // Notes the name of a node or a HyperNode, and replaces the object's selectors by ones that look
  // their answer up. Returns whether objects that have had their answers may now need more.
  bool learn(google::protobuf::Message& object);

  static bool takes_answers(const google::protobuf::Message& object);
  // Adds those that are new since the last call with this object, and returns whether there were
  // any. `answered` starts at 0 and keeps the place.
  bool add_to(google::protobuf::Message& object, size_t& answered) const;

  struct Question {
    cel::Selector expression;
    bool wants_values = false;  // It derives an attribute, where a selector says yes or no.
  };

 private:
  void replace_selectors(google::protobuf::Message& message);
  const std::string& lookup_for(const std::string& expression, bool wants_values);

  using Member = std::pair<bool, std::string>;  // Whether it is a node, and its name.

  std::vector<Member> members_;
  std::set<Member> known_members_;
  std::vector<Question> questions_;
  std::map<std::pair<std::string, bool>, std::string> lookups_;  // By what each stands for.
};

}  // namespace platoon
