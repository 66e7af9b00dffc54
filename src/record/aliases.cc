#include "record/aliases.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>

namespace platoon {
namespace {

// Of the letter that `text` starts with, or 0.
size_t letter_length(std::string_view text) {
  if (text.empty() || text.starts_with("__")) return 0;  // That separates the zones of a volume.
  // "_" sorts among the letters, so it must count as one.
  if (absl::ascii_isalpha(text[0]) || !absl::ascii_isascii(text[0]) || text[0] == '_') return 1;
  if (text[0] != '%' && text[0] != '\\' && text[0] != '&') return 0;
  // The digits of an escape would give its letter away.
  static const RE2 escape(R"((?i)(%|\\[ux]?|&#x?)[0-9a-f]{2,8})", RE2::Latin1);
  re2::StringPiece rest(text);
  return RE2::Consume(&rest, escape) ? text.size() - rest.size() : 0;
}

size_t word_length(std::string_view text) {
  size_t length = 0;
  while (const size_t letter = letter_length(text.substr(length))) length += letter;
  return length;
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

// Of the longest phrase that `text` starts with, or 0.
size_t Aliases::phrase_length(std::string_view text, std::string_view first_word) const {
  const auto found = phrases_.find(first_word);
  if (found == phrases_.end()) return 0;
  size_t longest = 0;
  for (const std::string& phrase : found->second) {
    // It must not end within a word.
    if (text.starts_with(phrase) && word_length(text.substr(phrase.size() - 1, 2)) < 2)
      longest = std::max(longest, phrase.size());
  }
  return longest;
}

template <class Replace>
std::string Aliases::with_words_replaced(std::string_view text, Replace replace) const {
  std::string result;
  for (size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    const std::string_view word = text.substr(0, word_length(text));
    length = !word.empty() ? phrase_length(text, word) : text.starts_with("__") ? 2 : 1;
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      result += replace(std::string(word));
      length = word.size();
    }
  }
  return result;
}

void Aliases::keep_words(std::string_view text) {
  // A phrase would hide its words from this.
  Aliases().with_words_replaced(text, [&](const std::string& word) {
    if (std::ranges::all_of(word, absl::ascii_islower)) {
      aliases_[word] = word;
    } else {
      keep_phrase(word);
    }
    return word;
  });
}

void Aliases::keep_phrase(std::string_view phrase) {
  phrases_[std::string(phrase.substr(0, word_length(phrase)))].emplace_back(phrase);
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
  std::string alias = word_between(next == aliases_.begin() ? "" : std::prev(next)->second,
                                   next == aliases_.end() ? "" : next->second);
  if (!alias.empty()) return aliases_.emplace_hint(next, word, std::move(alias))->second;
  // It lies between two kept words such as "team" and "teama".
  return strays_.try_emplace(word, 'X' + std::to_string(strays_.size()) + 'X').first->second;
}

std::string Aliases::of(std::string_view text) {
  return with_words_replaced(text, [&](const std::string& word) { return of_word(word); });
}

}  // namespace platoon
