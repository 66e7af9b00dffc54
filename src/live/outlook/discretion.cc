#include "live/outlook/discretion.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "scheduler/diagnosis/wording.h"

namespace platoon {
namespace {

constexpr std::string_view kOtherJob = "a job of another namespace";

// A resource or a label has a dot before its slash, which no namespace has.
bool is_of_other_namespace(std::string_view name, std::string_view ns) {
  const std::string_view start = name.substr(0, name.find('/'));
  return start.size() < name.size() && start != ns && start.find('.') == std::string_view::npos;
}

}  // namespace

void hide_other_namespaces(Wait& wait) {
  Diagnosis diagnosis = *wait.diagnosis;
  bool has_hidden = false;
  const auto is_hidden = [&](const std::string& name) {
    const bool is_other = is_of_other_namespace(name, wait.pod.ns);
    has_hidden = has_hidden || is_other;
    return is_other;
  };
  const auto hide_among = [&](std::vector<std::string>& names, std::string_view stand_in) {
    if (std::erase_if(names, is_hidden) > 0) names.emplace_back(stand_in);
  };
  const auto hide = [&](auto& cause) {
    if constexpr (requires { cause.owner; }) {
      if (is_hidden(cause.owner)) cause.owner = kOtherJob;
    }
    if constexpr (requires { cause.jobs; }) hide_among(cause.jobs, kOtherJob);
    if constexpr (requires { cause.budgets; })
      hide_among(cause.budgets, "one of another namespace");
  };
  for (Cause& one : diagnosis.causes) {
    std::visit(hide, one);
    auto* refusal = std::get_if<cause::CannotReserve>(&one);
    if (refusal != nullptr && refusal->kind != cause::CannotReserve::Kind::kOverShare)
      hide_among(refusal->names, kOtherJob);
  }
  if (!has_hidden) return;
  wait.status = word(diagnosis);
  wait.diagnosis = std::make_shared<const Diagnosis>(std::move(diagnosis));
}

std::string without_other_namespaces(const std::string& message, const std::string& ns) {
  std::vector<std::string> words = absl::StrSplit(message, ' ');
  for (std::string& word : words) {
    if (is_of_other_namespace(word, ns))
      word = std::string(kOtherJob) + word.substr(word.find_last_not_of(",.:;") + 1);
  }
  return absl::StrJoin(words, " ");
}

}  // namespace platoon
