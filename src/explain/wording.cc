#include "explain/wording.h"

#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <fmt/core.h>

#include "model/text.h"

namespace platoon {

std::string number_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string list_of(const std::vector<std::string>& names) {
  constexpr size_t kMostNamed = 8;
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == kMostNamed) return fmt::format("{} and {} more", text, names.size() - i);
    if (i > 0) text += i + 1 == names.size() ? " and " : ", ";
    text += names[i];
  }
  return text;
}

std::string sentences(const std::vector<std::string>& each) { return absl::StrJoin(each, " "); }

std::string aligned(const std::vector<std::vector<std::string>>& lines) {
  std::vector<size_t> widths;
  for (const auto& cells : lines) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (size_t i = 0; i < cells.size(); ++i)
      widths[i] = std::max(widths[i], printable(cells[i]).size());
  }
  std::string text;
  for (const auto& cells : lines) {
    for (size_t i = 0; i + 1 < cells.size(); ++i)
      text += fmt::format("{:<{}}  ", printable(cells[i]), widths[i]);
    text += printable(cells.back()) + '\n';
  }
  return text;
}

std::string duration_text(Duration duration) {
  const int64_t seconds = std::chrono::round<std::chrono::seconds>(duration).count();
  return seconds == 0 ? "0s" : absl::FormatDuration(absl::Seconds(seconds));
}

}  // namespace platoon
