#include "cli/selector_text.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "model/text.h"

namespace platoon {

Result<LabelSelector> parse_selector(const std::string& text) {
  static const RE2 presence(R"(\s*(!?)\s*([\w./-]+)\s*(?:,|$))");
  static const RE2 equality(R"(\s*([\w./-]+)\s*(==?|!=)\s*([\w.-]*)\s*(?:,|$))");
  static const RE2 membership(R"(\s*([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)\s*(?:,|$))");
  LabelSelector selector;
  for (re2::StringPiece rest(text); !rest.empty();) {
    std::string key;
    std::string op;
    std::string values;
    if (RE2::Consume(&rest, presence, &op, &key)) {
      selector.requirements.push_back({key, op.empty() ? "Exists" : "DoesNotExist"});
    } else if (RE2::Consume(&rest, equality, &key, &op, &values) ||
               RE2::Consume(&rest, membership, &key, &op, &values)) {
      std::erase(values, ' ');
      selector.requirements.push_back(
          {key, op == "!=" || op == "notin" ? "NotIn" : "In", absl::StrSplit(values, ',')});
    } else {
      return fail(quote_text(rest.as_string()) +
                  " is not a selector such as app=train or team in (a,b)");
    }
  }
  return selector;
}

}  // namespace platoon
