#include "model/taints.h"

#include <algorithm>

#include "model/integer.h"

namespace platoon {
namespace {

// Only the canonical form counts: no plus sign and no leading zero.
std::optional<int64_t> number_in(const std::string& text) {
  const std::optional<int64_t> number = parse_integer(text);
  return number && std::to_string(*number) == text ? number : std::nullopt;
}

}  // namespace

bool tolerates(std::span<const Toleration> tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& toleration) {
    if (!toleration.effect.empty() && toleration.effect != taint.effect) return false;
    if (!toleration.key.empty() && toleration.key != taint.key) return false;
    if (toleration.op.empty() || toleration.op == "Equal") return toleration.value == taint.value;
    if (toleration.op != "Gt" && toleration.op != "Lt") return toleration.op == "Exists";
    const std::optional<int64_t> value = number_in(taint.value);
    const std::optional<int64_t> bound = number_in(toleration.value);
    return value && bound && (toleration.op == "Gt" ? *value > *bound : *value < *bound);
  });
}

const Taint* first_untolerated(std::span<const Toleration> tolerations,
                               std::span<const Taint> taints) {
  const auto found = std::ranges::find_if(taints, [&](const Taint& taint) {
    return (taint.effect == "NoSchedule" || taint.effect == "NoExecute") &&
           !tolerates(tolerations, taint);
  });
  return found == taints.end() ? nullptr : &*found;
}

}  // namespace platoon
