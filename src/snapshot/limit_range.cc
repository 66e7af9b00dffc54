#include "snapshot/limit_range.h"

#include <algorithm>

#include <fmt/core.h>

#include "codec/pod_defaults.h"
#include "codec/requests.h"

namespace platoon {
namespace {

std::optional<Millis> find(const Quantities& quantities, const std::string& name) {
  const auto found = quantities.find(name);
  return found == quantities.end() ? std::nullopt : std::optional(found->second);
}

Result<void> check_item(const api::LimitRange::Item& item, const Quantities& requests,
                        const Quantities& limits) {
  const auto outside = [&](std::string_view bound, const std::string& name, Millis quantity) {
    return fail(fmt::format("the {} {} per {} is {}", bound, name, item.type(),
                            format_amount(name, to_amount(name, quantity))));
  };
  for (const auto& [name, least] : to_quantities(item.min())) {
    if (find(requests, name).value_or(-1) < least || find(limits, name).value_or(least) < least) {
      return outside("minimum", name, least);
    }
  }
  for (const auto& [name, most] : to_quantities(item.max())) {
    if (find(limits, name).value_or(most + 1) > most || find(requests, name).value_or(0) > most) {
      return outside("maximum", name, most);
    }
  }
  for (const auto& [name, ratio] : to_quantities(item.max_limit_request_ratio())) {
    const Millis request = find(requests, name).value_or(0);
    const Millis limit = find(limits, name).value_or(0);
    if (request == 0 || limit == 0 || (limit * 1000 + request - 1) / request > ratio) {
      return fail(fmt::format("the limit of {} per {} is missing, or too far above the request",
                              name, item.type()));
    }
  }
  return {};
}

Result<void> check_items(const api::LimitRange& range, const api::PodSpec& spec) {
  for (const api::LimitRange::Item& item : range.spec().limits()) {
    if (item.type() == "Pod") {
      Quantities requests = to_quantities(spec.resources().requests());
      Quantities limits = to_quantities(spec.resources().limits());
      requests.merge(container_total(spec, /*of_limits=*/false));
      limits.merge(container_total(spec, /*of_limits=*/true));
      if (Result<void> within = check_item(item, requests, limits); !within) return within;
    }
    if (item.type() != "Container") continue;
    for (const auto* containers : {&spec.init_containers(), &spec.containers()}) {
      for (const api::Container& container : *containers) {
        const Quantities requests = to_quantities(container.resources().requests());
        const Quantities limits = to_quantities(container.resources().limits());
        if (Result<void> within = check_item(item, requests, limits); !within) return within;
        for (const auto& [name, request] : requests) {
          if (request > find(limits, name).value_or(request)) {
            return fail("a request of " + name + " is above the default limit");
          }
        }
      }
    }
  }
  return {};
}

}  // namespace

void apply_defaults(const api::LimitRange& range, api::PodSpec& spec) {
  for (const api::LimitRange::Item& item : range.spec().limits()) {
    if (item.type() != "Container") continue;
    for (auto* containers : {spec.mutable_init_containers(), spec.mutable_containers()}) {
      for (api::Container& container : *containers) {
        // A LimitRange's own defaults fall back on its other fields, in this order.
        api::ResourceRequirements& resources = *container.mutable_resources();
        for (const auto* from : {&item.default_limit(), &item.max()}) {
          add_missing(*resources.mutable_limits(), *from);
        }
        for (const auto* from :
             {&item.default_request(), &item.default_limit(), &item.max(), &item.min()}) {
          add_missing(*resources.mutable_requests(), *from);
        }
      }
    }
  }
}

Result<void> check_limits(const api::LimitRange& range, const api::PodSpec& spec) {
  return check_items(range, spec).map_error([&](const Error& error) {
    return Error{fmt::format("by the LimitRange {}, {}", range.metadata().name(), error.message)};
  });
}

}  // namespace platoon
