#include "cel/regex.h"

#include <re2/re2.h>

#include "cel/functions.h"
#include "model/text.h"

namespace platoon::cel {

class Regex : public RE2 {
 public:
  using RE2::RE2;
};

namespace {

// The charge for a compilation that fails at RE2's memory limit.
constexpr size_t kStepsOfFailedCompilation = 100'000;

Outcome pattern_of(Call call) {
  if (call[1].is(Type::kRegex)) return call[1];
  if (!call[1].is(Type::kString))
    return fail("a pattern cannot have the type " + name_of(call[1].type()));
  return compile_regex(call.text(1), call.budget);
}

// The leftmost match, as an optional string.
Outcome search(Call call) {
  Outcome pattern = pattern_of(call);
  if (!pattern) return pattern;
  const Regex& regex = pattern->regex();
  const std::string& text = call.text(0);
  re2::StringPiece match;
  if (!call.budget.spend_on_weight(text.size() * regex.ProgramSize()) ||
      !regex.Match(text, 0, text.size(), RE2::UNANCHORED, &match, 1)) {
    return Value::none();
  }
  return Value::some(Value::of_string(std::string(match)));
}

Outcome matches(Call call) {
  return search(call).map([](const Value& match) { return Value(match.content() != nullptr); });
}

Outcome find(Call call) {
  return search(call).map(
      [](const Value& match) { return match.content() ? *match.content() : Value::of_string(""); });
}

}  // namespace

Result<Value> compile_regex(const std::string& pattern, Budget& budget) {
  // RE2 bounds the compiled program, but not the parsed pattern.
  if (pattern.size() > kMaxExpressionBytes) return fail("the pattern is too long");
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(kMaxRegexBytes);
  auto regex = std::make_shared<const Regex>(pattern, options);
  budget.spend(regex->ok() ? 10 * pattern.size() + regex->ProgramSize()
                           : kStepsOfFailedCompilation);
  if (budget.is_exhausted()) return fail("the patterns are too large in all");
  if (!regex->ok()) return fail("invalid pattern: " + printable(shortened(regex->error(), 100)));
  return Value::of_regex(std::move(regex));
}

bool takes_pattern(std::string_view function) {
  return plain_name(function) == "matches" || function == ".find";
}

std::vector<Overload> regex_functions() {
  using enum Type;
  return {
      {"matches", {kString, kAny}, matches},
      {".matches", {kString, kAny}, matches},
      {".find", {kString, kAny}, find},
  };
}

}  // namespace platoon::cel
