#include "plugins/topology/topology.h"

#include <fmt/core.h>

#include "plugins/topology/forecaster.h"
#include "plugins/topology/levels.h"

namespace platoon {
namespace {

using Knowledge = Situation::Knowledge;

bool needs_link(const Shape& shape) {
  // For the GPUs of claims, the allocator keeps the promise.
  return shape.demand.required_link != RequiredLink::kAny &&
         shape.gpu_amount - claimed_gpus(shape.demand.requests) > 1;
}

bool keeps_promises(Forecaster& forecaster, const Situation& situation, bool only_newest) {
  const std::span<const Ask> asks = situation.unreported;
  return std::ranges::all_of(only_newest ? asks.last(1) : asks, [&](const Ask& ask) {
    return ask.required == RequiredLink::kAny ||
           meets(forecaster.worst(situation, ask).weakest, ask.required);
  });
}

}  // namespace

Topology::Topology(Args args)
    : args_(std::move(args)), forecaster_(std::make_unique<Forecaster>()) {}

Topology::~Topology() = default;

// A newcomer may be admitted before a pod that is bound but not reported, and take GPUs that the
// pod's own required link relies on. So those links must hold as well.
Fit Topology::filter(const Shape& shape, const NodeState& node) const {
  if (shape.gpu_amount == 0 || has_served_gpus(node.node())) return Fit::yes();
  const bool is_required = needs_link(shape);
  if (!node.node().gpus.links) return is_required ? Fit::no() : Fit::yes();
  if (!is_required && std::ranges::all_of(node.pods(), [](const Pod* pod) {
        return pod->demand.required_link == RequiredLink::kAny;
      })) {
    return Fit::yes();
  }

  Situation situation = Situation::of(node.node(), node.pods());
  const Ask ask = Ask::of(shape.demand);
  if (situation.knowledge == Knowledge::kNoLinks || ask.gpus() == 0) {
    return is_required ? Fit::no() : Fit::yes();
  }
  // A promise that is in doubt already is no reason to keep others out.
  const bool only_newest = !keeps_promises(*forecaster_, situation, false);
  const int64_t most = node.free_gpus().floor() / ask.gpus();
  for (int pods = 0; pods < std::min<int64_t>(most, kMaxGpus); ++pods) {
    situation.unreported.push_back(ask);
    if (!keeps_promises(*forecaster_, situation, only_newest)) return {pods};
  }
  return Fit::yes();
}

std::string Topology::rejection(const Shape& shape, const NodeState& node) const {
  const RequiredLink required = shape.demand.required_link;
  if (!needs_link(shape)) {
    return "node(s) have yet to report the GPUs of a pod with a required link";
  }
  const std::string start =
      fmt::format("node(s) cannot promise the required link {}",
                  required == RequiredLink::kNvlink ? "nvlink" : "pcie-switch");
  const Situation situation = Situation::of(node.node(), node.pods());
  if (situation.knowledge == Knowledge::kNoLinks) return start + ": their GPU links are unknown";
  const int largest = largest_group(*situation.links, situation.free, required);
  if (largest < shape.gpu_amount) {
    const bool is_known = situation.knowledge == Knowledge::kKnown;
    return fmt::format("{}: the largest {}group has {}", start, is_known ? "free " : "", largest);
  }
  if (situation.knowledge == Knowledge::kNoReport) {
    return start + ": they do not report which GPUs are free";
  }
  if (situation.knowledge == Knowledge::kStale)
    return start + ": their report of free GPUs is stale";
  return start + (situation.unreported.empty() ? ": the device plugin may pick GPUs without it"
                                               : ": the GPUs of some pods are not reported yet");
}

int Topology::score(const Shape& shape, const NodeState& node) const {
  if (shape.gpu_amount <= 1 || !node.node().gpus.links) return 0;
  Situation situation = Situation::of(node.node(), node.pods());
  const Ask ask = Ask::of(shape.demand);
  if (situation.knowledge == Knowledge::kNoLinks || ask.gpus() < 2) return 0;
  situation.unreported.push_back(ask);
  return forecaster_->worst(situation, ask).score;
}

Levels Topology::levels(const std::function<int(std::string_view)>& nodes_with) const {
  return args_.levels.empty() ? detect_levels(nodes_with) : Levels{args_.levels};
}

std::string Topology::describe_links(std::span<const Seat> seats) const {
  Quality worst;
  std::string name;
  for (const Seat& seat : seats) {
    const Ask ask = Ask::of(seat.pod->demand);
    if (ask.gpus() < 2) continue;
    const Node& node = seat.node->node();
    const Situation situation = Situation::of(node, seat.node->pods());
    if (situation.knowledge == Knowledge::kNoLinks) return "";
    const GpuSet held = seat.pod->node_name.empty() ? 0 : node.gpus.held_by(seat.pod->key());
    const Quality quality = situation.knowledge == Knowledge::kKnown && held != 0
                                ? quality_of(*situation.links, held)
                                : forecaster_->worst(situation, ask);
    if (quality.weakest < worst.weakest) name = situation.links->name_of(quality.weakest);
    worst.limit_to(quality);
  }
  return name.empty() ? "" : "weakest link " + name;
}

}  // namespace platoon
