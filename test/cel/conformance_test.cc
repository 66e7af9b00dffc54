// The cases of google/cel-spec, tests/simple/testdata.

#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>

#include <gtest/gtest.h>
#include <re2/re2.h>

#include "cel/program.h"
#include "cel/textproto.h"
#include "support/test_data.h"

namespace platoon::cel {
namespace {

using test::TextField;

Value value_of(const TextField& message) {
  const auto& [kind, text, fields] = message.fields.at(0);
  if (kind == "null_value") return {};
  if (kind == "bool_value") return Value(text == "true");
  if (kind == "int64_value") return Value(int64_t{std::stol(text, nullptr, 0)});
  if (kind == "uint64_value") return Value(uint64_t{std::stoul(text, nullptr, 0)});
  if (kind == "double_value") return Value(std::stod(text));
  if (kind == "string_value") return Value::of_string(text);
  if (kind == "bytes_value") return Value::of_bytes(text);
  if (kind == "list_value") {
    List items;
    for (const TextField& item : fields) items.push_back(value_of(item));
    return Value::of_list(items);
  }
  if (kind == "map_value") {
    Map map;
    for (const TextField& entry : fields) {
      map.insert(value_of(entry.at("key")), value_of(entry.at("value")));
    }
    return Value::of_map(map);
  }
  for (int i = 0; kind == "type_value" && i <= static_cast<int>(Type::kType); ++i) {
    if (name_of(static_cast<Type>(i)) == text) return Value(static_cast<Type>(i));
  }
  throw std::runtime_error("cannot read " + kind);
}

// Differs for any two values that differ, without the help of the equality under test.
std::string show(const Value& value) {
  std::ostringstream out;
  out << name_of(value.type()) << '(';
  if (value.is(Type::kBool)) out << value.as<bool>();
  if (value.is(Type::kInt)) out << value.as<int64_t>();
  if (value.is(Type::kUint)) out << value.as<uint64_t>();
  if (value.is(Type::kDouble)) out << std::hexfloat << value.as<double>();
  if (value.is(Type::kString) || value.is(Type::kBytes)) out << value.text();
  if (value.is(Type::kType)) out << name_of(value.as<Type>());
  if (value.is(Type::kList)) {
    for (const Value& item : value.list()) out << show(item);
  }
  if (value.is(Type::kMap)) {
    for (const auto& [key, item] : value.map().entries) out << show(key) << show(item);
  }
  return out.str() + ')';
}

bool has_object(const TextField& field) {
  return field.name == "object_value" ||
         std::any_of(field.fields.begin(), field.fields.end(), has_object);
}

// Why a case does not apply to selectors, or empty.
std::string exclusion_of(const TextField& test) {
  static const RE2 kMessage(R"(TestAllTypes|google\.protobuf)");
  static const RE2 kTime(R"(\b(timestamp|duration)\()");
  static const RE2 kUndeclared(R"(^(x|dyn|f_unknown\(17\)|a\.\w+\(\))( \|\| true)?$)");
  const std::string& expression = test.at("expr").text;
  if (has_object(test) || RE2::PartialMatch(expression, kMessage)) return "protobuf messages";
  if (expression.find(".format(") != std::string::npos) return "format()";
  if (RE2::PartialMatch(expression, kTime)) return "timestamps and durations";
  if (!test.find("bindings") && RE2::PartialMatch(expression, kUndeclared))
    return "undeclared names";
  for (const TextField& field : test.fields) {
    if (field.name == "bindings" && field.at("key").text.find('.') != std::string::npos) {
      return "variables with dotted names";
    }
  }
  return "";
}

void check(const TextField& test) {
  std::vector<std::string> names;
  std::vector<Value> values;
  for (const TextField& field : test.fields) {
    if (field.name != "bindings") continue;
    names.push_back(field.at("key").text);
    values.push_back(value_of(field.at("value").at("value")));
  }
  const std::string& expression = test.at("expr").text;
  const Result<Value> result =
      Program::compile(expression, names).and_then([&](const Program& program) {
        return program.evaluate(values);
      });
  const std::string outcome = result ? show(*result) : result.error().message;
  const std::string story = test.at("name").text + ": " + expression;
  if (!test.find("eval_error")) {
    EXPECT_EQ(outcome, show(test.find("value") ? value_of(test.at("value")) : Value(true)))
        << story;
    return;
  }
  EXPECT_FALSE(result) << story << " gave " << outcome;
  // A gap in the parser or the library must not pass for the error that the case wants.
  static const RE2 kGap(
      R"(expected (a value|an operator|a field|")|is not supported|unknown variable)");
  EXPECT_FALSE(RE2::PartialMatch(outcome, kGap)) << story << " gave " << outcome;
}

TEST(CelConformance, PassesEveryCaseInScope) {
  const std::optional<std::string> folder = test::sample_path("cel");
  if (!folder) GTEST_SKIP() << test::kNoSamples;
  std::map<std::string, int> counts;
  for (const char* name :
       {"basic", "bindings_ext", "comparisons", "conversions", "fields", "integer_math", "lists",
        "logic", "macros", "optionals", "parse", "string", "string_ext"}) {
    SCOPED_TRACE(name);
    const TextField file =
        test::parse_textproto(test::read_file(*folder + "/" + name + ".textproto"));
    for (const TextField& section : file.fields) {
      for (const TextField& test : section.fields) {
        if (test.name != "test") continue;
        const std::string exclusion = exclusion_of(test);
        ++counts[exclusion.empty() ? "in scope" : exclusion];
        if (exclusion.empty()) check(test);
      }
    }
  }
  // docs/cel.md quotes these.
  const std::map<std::string, int> expected = {{"in scope", 1120},
                                               {"protobuf messages", 112},
                                               {"format()", 93},
                                               {"undeclared names", 22},
                                               {"variables with dotted names", 7},
                                               {"timestamps and durations", 5}};
  EXPECT_EQ(counts, expected);
}

}  // namespace
}  // namespace platoon::cel
