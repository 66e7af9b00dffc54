#include "explain/wording.h"

#include <absl/time/time.h>

#include <fmt/core.h>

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

std::string duration_text(Duration duration) {
  const int64_t seconds = std::chrono::round<std::chrono::seconds>(duration).count();
  return seconds == 0 ? "0s" : absl::FormatDuration(absl::Seconds(seconds));
}

}  // namespace platoon
