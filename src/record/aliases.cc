#include "record/aliases.h"

#include <absl/strings/ascii.h>

#include <vector>

namespace platoon {
namespace {

// `replace` gets each run of letters of one case, in lower case.
template <class Replace>
std::string with_words_replaced(std::string_view text, Replace replace) {
  std::string result;
  for (size_t i = 0; i < text.size();) {
    if (!absl::ascii_isalpha(text[i])) {
      // A letter after a backslash is part of a regular expression, such as \d, and stays.
      const size_t length = text[i] == '\\' ? 2 : 1;
      result += text.substr(i, length);
      i += length;
      continue;
    }
    const size_t start = i;
    const bool is_upper = absl::ascii_isupper(text[i]);
    while (i < text.size() && absl::ascii_isalpha(text[i]) &&
           absl::ascii_isupper(text[i]) == is_upper)
      ++i;
    const std::string alias =
        replace(absl::AsciiStrToLower(std::string(text.substr(start, i - start))));
    result += is_upper ? absl::AsciiStrToUpper(alias) : alias;
  }
  return result;
}

// A word that sorts between `low` and `high`, or "" if there is none. An empty `high` is no bound.
// The word never ends in "a", so that later words fit on both sides of it.
std::string word_between(std::string_view low, std::string_view high) {
  std::string word;
  bool is_bounded = !high.empty();
  for (size_t i = 0; !is_bounded || i < high.size(); ++i) {
    const int from = i < low.size() ? static_cast<unsigned char>(low[i]) : 'a';
    const int to = is_bounded ? static_cast<unsigned char>(high[i]) : 'z' + 1;
    if (to - from > 1) return word + static_cast<char>((from + to) / 2);
    word += static_cast<char>(from);
    is_bounded = is_bounded && from == to;
  }
  return "";
}

}  // namespace

void Aliases::keep(std::string_view text) {
  with_words_replaced(text, [&](const std::string& word) {
    aliases_[word] = word;
    return word;
  });
}

void Aliases::note(std::string_view text) {
  with_words_replaced(text, [&](const std::string& word) { return *noted_.insert(word).first; });
}

void Aliases::settle() {
  settle(std::vector(noted_.begin(), noted_.end()));
  noted_.clear();
}

void Aliases::settle(std::span<const std::string> sorted) {
  if (sorted.empty()) return;
  const size_t middle = sorted.size() / 2;
  of_word(sorted[middle]);
  settle(sorted.first(middle));
  settle(sorted.subspan(middle + 1));
}

const std::string& Aliases::of_word(const std::string& word) {
  const auto next = aliases_.lower_bound(word);
  if (next != aliases_.end() && next->first == word) return next->second;
  const std::string alias = word_between(next == aliases_.begin() ? "" : std::prev(next)->second,
                                         next == aliases_.end() ? "" : next->second);
  return aliases_.emplace_hint(next, word, alias.empty() ? word : alias)->second;
}

std::string Aliases::of(std::string_view text) {
  return with_words_replaced(text, [&](const std::string& word) { return of_word(word); });
}

}  // namespace platoon
