#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace platoon {

// Replaces each run of letters by another, so that texts sort as they did. Digits and punctuation
// stay, so "train-0" remains the first pod of "train". An alias depends only on the word's place
// among the others, and cannot be turned back.
class Aliases {
 public:
  // The words of `text` are not replaced. Call this before the other methods.
  void keep(std::string_view text);
  // Words that are noted and then settled together get shorter aliases than those met later.
  void note(std::string_view text);
  void settle();

  std::string of(std::string_view text);

 private:
  const std::string& of_word(const std::string& word);
  void settle(std::span<const std::string> sorted);

  std::map<std::string, std::string> aliases_;  // In lower case.
  std::set<std::string> noted_;
};

}  // namespace platoon
