#include "model/quantity.h"

#include <algorithm>
#include <limits>
#include <string>

#include "model/integer.h"
#include "model/resources.h"

namespace platoon {
namespace {

constexpr int64_t kMaxAmount = std::numeric_limits<int64_t>::max();
constexpr Millis kMaxMillis = Millis{kMaxAmount} * 1000;

struct Scale {
  int64_t decimal = 0;  // A power of 10.
  int binary = 0;       // A power of 1024.
};

std::optional<Scale> scale_of(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (suffix.size() == 1) {
    const size_t step = std::string_view("num kMGTPE").find(suffix[0]);
    if (step == std::string_view::npos || suffix == " ") return std::nullopt;
    return Scale{.decimal = 3 * (static_cast<int64_t>(step) - 3)};
  }
  if (suffix.size() == 2 && suffix[1] == 'i') {
    const size_t step = std::string_view("KMGTPE").find(suffix[0]);
    if (step == std::string_view::npos) return std::nullopt;
    return Scale{.binary = static_cast<int>(step) + 1};
  }
  const std::optional<int64_t> exponent = parse_integer(suffix.substr(1));
  if ((suffix[0] != 'e' && suffix[0] != 'E') || !exponent) return std::nullopt;
  return Scale{.decimal = std::clamp<int64_t>(*exponent, -(1LL << 40), 1LL << 40)};
}

void multiply(std::string& digits, int factor) {
  int carry = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    carry += (*digit - '0') * factor;
    *digit = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  if (carry > 0) digits.insert(0, std::to_string(carry));
}

}  // namespace

std::optional<Millis> parse_quantity(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) return std::nullopt;
  text = text.substr(start, text.find_last_not_of(" \t\r\n") + 1 - start);
  const bool is_negative = text[0] == '-';
  if (is_negative || text[0] == '+') text.remove_prefix(1);

  const auto take_digits = [&] {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return digits;
  };
  std::string digits(take_digits());
  auto whole_digits = static_cast<int64_t>(digits.size());
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    digits += take_digits();
  }
  const std::optional<Scale> scale = scale_of(text);
  if (digits.empty() || !scale) return std::nullopt;
  whole_digits -= static_cast<int64_t>(digits.size());
  for (int i = 0; i < scale->binary; ++i) multiply(digits, 1024);
  whole_digits += static_cast<int64_t>(digits.size()) + scale->decimal + 3;

  Millis value = 0;
  bool has_remainder = false;
  for (const char digit : digits) {
    if (whole_digits > 0) {
      --whole_digits;
      value = std::min(value * 10 + (digit - '0'), kMaxMillis);
    } else {
      has_remainder = has_remainder || digit != '0';
    }
  }
  for (; whole_digits > 0 && value > 0 && value < kMaxMillis; --whole_digits) value *= 10;
  value = std::min(value + (has_remainder ? 1 : 0), kMaxMillis);
  return is_negative ? -value : value;
}

int64_t to_amount(std::string_view resource, Millis quantity) {
  const Millis amount = resource == kCpu ? quantity : (quantity + 999) / 1000;
  return static_cast<int64_t>(std::clamp<Millis>(amount, 0, kMaxAmount));
}

}  // namespace platoon
