#include "cel/functions.h"

#include <algorithm>

#include "model/text.h"

namespace platoon::cel {
namespace {

std::vector<Overload> all_functions() {
  std::vector<Overload> all;
  for (const auto table :
       {conversion_functions, kubernetes_functions, list_functions, operator_functions,
        optional_functions, regex_functions, string_functions}) {
    for (Overload& overload : table()) all.push_back(std::move(overload));
  }
  return all;
}

bool takes(const Overload& overload, Call call) {
  return std::equal(
      overload.parameters.begin(), overload.parameters.end(), call.arguments.begin(),
      [](Type type, const Value& argument) { return type == Type::kAny || argument.is(type); });
}

}  // namespace

std::vector<const Overload*> overloads_of(std::string_view name) {
  static const std::vector<Overload> kAll = all_functions();
  std::vector<const Overload*> found;
  for (const Overload& overload : kAll) {
    if (overload.name == name) found.push_back(&overload);
  }
  return found;
}

Outcome call_overload(std::span<const Overload* const> overloads, Call call) {
  for (const Value& argument : call.arguments) call.budget.spend_on_weight(argument.weight());
  for (const Overload* overload : overloads) {
    if (!takes(*overload, call)) continue;
    Outcome result = overload->run(call);
    if (result) call.budget.spend_on_weight(result->weight());
    return result;
  }
  return no_overload(overloads.front()->name, call);
}

std::string_view plain_name(std::string_view name) {
  return name.substr(name.starts_with('.') ? 1 : 0);
}

tl::unexpected<Error> no_overload(std::string_view name, Call call) {
  std::string types;
  for (const Value& argument : call.arguments) {
    types += (types.empty() ? "" : ", ") + name_of(argument.type());
  }
  return fail(quote_text(plain_name(name)) + " does not take (" + types + ")");
}

}  // namespace platoon::cel
