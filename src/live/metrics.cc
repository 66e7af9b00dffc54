#include "live/metrics.h"

#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace platoon {

struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Gauge>& leading = prometheus::BuildGauge()
                                                       .Name("leader_election_master_status")
                                                       .Help("1 while this process leads, else 0.")
                                                       .Register(registry);
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

std::string Metrics::text() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

void Metrics::set_leading(const std::string& lease, bool is_leading) {
  families_->leading.Add({{"name", lease}}).Set(is_leading ? 1 : 0);
}

}  // namespace platoon
