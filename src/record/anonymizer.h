#pragma once

#include <map>
#include <string>
#include <vector>

#include <google/protobuf/message.h>

#include "record/aliases.h"

namespace platoon {

// Hides every string in a message of proto/, but for what record/what_stays.h lists. So a field
// that is added later is hidden by default. A text gets the same alias in any place, and so
// references between objects hold. Selectors and patterns lose their meaning: pass objects through
// Answers first.
class Anonymizer {
 public:
  // The words of `kept` stay, as a configuration that names queues or label keys needs.
  explicit Anonymizer(const std::vector<std::string>& kept);

  // Pass every object of the snapshot to study() before the first apply(). It changes no object.
  void study(google::protobuf::Message& object);
  void apply(google::protobuf::Message& object);

 private:
  void visit(google::protobuf::Message& message);
  // `key` is that of the label, annotation or taint whose value the text is, if any.
  std::string hide_field(std::string_view field, std::string_view key, const std::string& text);
  std::string hide_json(std::string_view json);
  std::string hide_printout(std::string text);
  std::string hide_words(std::string_view text);
  std::string number_for(const std::string& text);

  Aliases aliases_;
  std::map<std::string, size_t> numbers_;
  bool is_studying_ = false;
};

}  // namespace platoon
