#include "record/anonymizer.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "model/marks.h"
#include "model/marks/spelling.h"
#include "model/queue_name.h"
#include "record/what_stays.h"

namespace platoon {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Only the equality of these matters, and their digits may name an account or an address.
bool is_identifier(std::string_view field) {
  static const std::set<std::string_view> fields = {"AwsDisk.volume_id",
                                                    "Container.Port.host_ip",
                                                    "GceDisk.pd_name",
                                                    "AzureDisk.disk_uri",
                                                    "PersistentVolume.Source.Csi.volume_handle",
                                                    "VsphereDisk.volume_path",
                                                    "VolumeSource.Iscsi.iqn",
                                                    "VolumeSource.Rbd.image",
                                                    "VolumeSource.Rbd.monitors"};
  return fields.contains(field);
}

bool is_json_text(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  // The parser takes a zero byte for the end.
  return first != std::string::npos &&
         std::string_view("{[\"").find(text[first]) != std::string_view::npos &&
         text.find('\0') == std::string::npos && nlohmann::json::accept(text);
}

}  // namespace

Anonymizer::Anonymizer(const std::vector<std::string>& kept) {
  keep_public_words(aliases_);
  for (const std::string& name : kept) aliases_.keep_words(queue_name(name));
}

void Anonymizer::study(Message& object) {
  is_studying_ = true;
  visit(object);
}

void Anonymizer::apply(Message& object) {
  if (std::exchange(is_studying_, false)) aliases_.settle();
  visit(object);
}

void Anonymizer::visit(Message& message) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  const FieldDescriptor* key_field = message.GetDescriptor()->FindFieldByName("key");
  const std::string key = key_field == nullptr ? "" : access.GetString(message, key_field);
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    // The recording states the version itself, and has a pattern's answers in its place.
    if (field->name() == "api_version" || field->name() == "regex_match") {
      if (!is_studying_) access.ClearField(&message, field);
      continue;
    }
    const bool is_list = field->is_repeated();
    const int count = is_list ? access.FieldSize(message, field) : 1;
    for (int i = 0; field->message_type() != nullptr && i < count; ++i) {
      visit(is_list ? *access.MutableRepeatedMessage(&message, field, i)
                    : *access.MutableMessage(&message, field));
    }
    for (int i = 0; field->cpp_type() == FieldDescriptor::CPPTYPE_STRING && i < count; ++i) {
      std::string hidden = hide_field(
          std::string_view(field->full_name()).substr(field->file()->package().size() + 1),
          field->name().starts_with("value") ? std::string_view(key) : "",
          is_list ? access.GetRepeatedString(message, field, i) : access.GetString(message, field));
      if (is_studying_) continue;
      if (is_list) {
        access.SetRepeatedString(&message, field, i, std::move(hidden));
      } else {
        access.SetString(&message, field, std::move(hidden));
      }
    }
  }
}

std::string Anonymizer::hide_field(std::string_view field, std::string_view key,
                                   const std::string& text) {
  if (text.empty() || stays_in_field(field, text) || stays_under_key(key, text)) return text;
  if (field == "Container.image" || field == "Node.Image.names" ||
      field == "VolumeSource.Image.reference") {
    const bool has_tag = text.find(':', text.rfind('/') + 1) != std::string::npos;
    return "image:" + number_for(has_tag ? text : text + ":latest");
  }
  if (is_identifier(field)) {
    // A disk is known by the last part of its path too.
    const size_t slash = text.rfind('/');
    return (slash == std::string::npos ? "" : number_for(text.substr(0, slash)) + '/') +
           number_for(text.substr(slash + 1));
  }
  if (key == marks::kGpuTopology || key == marks::kGpuPcieTopology) return hide_printout(text);
  // Pods spell these roles in lower case.
  if (field == "KubeflowJob.ReplicasEntry.key") return hide_words(absl::AsciiStrToLower(text));
  // A resource follows.
  if (field == "PodStatus.reason" && text.starts_with("OutOf"))
    return "OutOf" + hide_field("", "", text.substr(5));
  // A queue's amount of one GPU model.
  if (const size_t at = text.rfind('@');
      field == "QuantityEntry.key" && at != std::string::npos &&
      stays_under_key("nvidia.com/gpu.product", text.substr(at + 1)))
    return hide_words(text.substr(0, at)) + text.substr(at);
  // A misspelled mark keeps a pod waiting, so it must remain one.
  if (const std::string_view mark = mark_meant_by(text); !mark.empty() && mark != text)
    return std::string(mark) + 'x';
  return is_json_text(text) ? hide_json(text) : hide_words(text);
}

// Outside its strings, JSON has no words but its own. Escapes within them may spell letters.
std::string Anonymizer::hide_json(std::string_view json) {
  static const RE2 next_string(R"(([^"]*)("(?:[^"\\]|\\.)*")(\s*:)?)");
  std::string result;
  re2::StringPiece rest(json);
  for (std::string before, literal, colon;
       RE2::Consume(&rest, next_string, &before, &literal, &colon);) {
    const auto text = nlohmann::json::parse(literal).get<std::string>();
    const bool stays = !colon.empty() && stays_as_json_member(text);
    result.append(before).append(nlohmann::json(stays ? text : hide_words(text)).dump());
    result += colon;
  }
  return result.append(rest.data(), rest.size());
}

// A paste may hold a prompt, and the names of hosts and network cards.
std::string Anonymizer::hide_printout(std::string text) {
  static const RE2 decoration("\x1b?\\[[0-9;]*m|\ufeff");
  static const RE2 next_cell(R"((\s*)(\S*))", RE2::Latin1);
  RE2::GlobalReplace(&text, decoration, "");
  RE2::GlobalReplace(&text, "\u00a0", " ");
  std::string result;
  re2::StringPiece rest(text);
  for (std::string space, cell; !rest.empty() && RE2::Consume(&rest, next_cell, &space, &cell);)
    result.append(space).append(stays_in_gpu_printout(cell) ? cell : hide_words(cell));
  return result;
}

std::string Anonymizer::hide_words(std::string_view text) {
  // Two spellings of an accent name the same queue.
  const std::string composed = queue_name(text);
  if (!is_studying_) return aliases_.of(composed);
  aliases_.note(composed);
  return "";
}

std::string Anonymizer::number_for(const std::string& text) {
  return std::to_string(numbers_.try_emplace(text, numbers_.size()).first->second);
}

}  // namespace platoon
