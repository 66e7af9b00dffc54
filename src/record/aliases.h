#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace platoon {

// Replaces each word by another, so that texts sort as they did. A word is a run of letters of any
// case or script. Digits and punctuation stay, so "train-0" remains the first pod of "train". An
// alias depends only on the word's place among the others, and cannot be turned back.
class Aliases {
 public:
  // These two come before the other methods.
  // Each word of `text` stays. Those in lower-case ASCII also keep their place in the order.
  void keep_words(std::string_view text);
  // The phrase stays where it stands whole, and its words do not stay elsewhere.
  void keep_phrase(std::string_view phrase);

  // Words that are noted and then settled together get shorter aliases than those met later.
  void note(std::string_view text);
  void settle();

  std::string of(std::string_view text);

 private:
  template <class Replace>
  std::string with_words_replaced(std::string_view text, Replace replace) const;
  size_t phrase_length(std::string_view text, std::string_view first_word) const;
  const std::string& of_word(const std::string& word);
  void settle(std::span<const std::string> sorted);

  std::map<std::string, std::string> aliases_;  // The aliases are in lower case, and ascend too.
  std::map<std::string, std::string> strays_;   // For which there was no room in that order.
  std::map<std::string, std::vector<std::string>, std::less<>> phrases_;  // By their first word.
  std::set<std::string> noted_;
};

}  // namespace platoon
