#include "snapshot/budget_status.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "codec/convert.h"
#include "model/integer.h"
#include "model/text.h"

namespace platoon {
namespace {

// "2", or "50%" of `total`, rounded up.
std::optional<int> pods_in(std::string_view text, int total) {
  const bool is_percent = text.ends_with('%');
  if (is_percent) text.remove_suffix(1);
  const int64_t number = parse_integer(text).value_or(-1);
  if (number < 0 || number > (is_percent ? 100 : std::numeric_limits<int>::max()))
    return std::nullopt;
  return static_cast<int>(is_percent ? (number * total + 99) / 100 : number);
}

}  // namespace

bool lacks_status(const api::PodDisruptionBudget& budget, bool is_new) {
  const api::PodDisruptionBudget::Status& status = budget.status();
  return !status.has_disruptions_allowed() ||
         (is_new && status.has_expected_pods() && status.expected_pods() == 0 &&
          status.disruptions_allowed() == 0);
}

Result<void> validate(const api::PodDisruptionBudget::Spec& spec) {
  if (spec.has_min_available() && spec.has_max_unavailable())
    return fail("spec: minAvailable and maxUnavailable cannot both be set");
  if (!spec.has_min_available() && !spec.has_max_unavailable()) return {};
  const std::string& text =
      spec.has_min_available() ? spec.min_available() : spec.max_unavailable();
  if (pods_in(text, 0)) return {};
  return fail(fmt::format("spec.{}: expected a number of pods or a percentage, found {}",
                          spec.has_min_available() ? "minAvailable" : "maxUnavailable",
                          quote_text(text)));
}

Result<void> work_out_status(api::PodDisruptionBudget& budget, std::span<const Pod* const> pods) {
  const api::PodDisruptionBudget::Spec& spec = budget.spec();
  api::PodDisruptionBudget::Status& status = *budget.mutable_status();
  status.Clear();
  status.set_observed_generation(budget.metadata().generation());
  if (!spec.has_selector() || (!spec.has_min_available() && !spec.has_max_unavailable())) return {};

  // All but a plain minimum are relative to the replicas of the pods' controllers. The files'
  // workloads have made their pods by now, so counting those gives the replicas.
  const bool is_relative = spec.has_max_unavailable() || spec.min_available().ends_with('%');
  const auto unscaled = [](const Pod& pod, std::string_view cause) {
    return fail(fmt::format("only a plain minAvailable works for the pod {}, which {}",
                            printable(pod.key()), cause));
  };
  const LabelSelector selector = to_model(spec.selector());
  const Pod* bare = nullptr;
  int expected = 0;
  int healthy = 0;
  for (const Pod* candidate : pods) {
    const Pod& pod = *candidate;
    if (pod.ns != budget.metadata().ns() || pod.phase != PodPhase::kActive || pod.terminating ||
        !selector.matches(pod.labels))
      continue;
    if (is_relative && pod.controller &&
        (pod.controller->kind == "Job" || pod.controller->kind == "DaemonSet"))
      return unscaled(pod, "belongs to a " + pod.controller->kind);
    if (!pod.node_name.empty() && pod.health == PodHealth::kReady) ++healthy;
    if (is_relative && !pod.controller) {
      bare = &pod;
    } else {
      ++expected;
    }
  }
  if (expected == 0 && bare != nullptr) return unscaled(*bare, "has no controller");

  const int desired =
      spec.has_min_available()
          ? pods_in(spec.min_available(), expected).value_or(0)
          : std::max(expected - pods_in(spec.max_unavailable(), expected).value_or(0), 0);
  status.set_current_healthy(healthy);
  status.set_desired_healthy(desired);
  status.set_disruptions_allowed(std::max(healthy - desired, 0));
  return {};
}

}  // namespace platoon
