#include "live/state/job_log.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "model/text.h"

namespace platoon {

std::string record_of(const FinishedJob& job) {
  using Json = nlohmann::ordered_json;
  constexpr std::array kOutcomes = {"Succeeded", "Deleted", "Failed", "Evicted"};
  const Json record = {{"job", job.name},
                       {"uid", job.uid},
                       {"queue", job.account.queue},
                       {"namespace", job.account.ns},
                       {"user", job.account.user},
                       {"model", job.account.model},
                       {"outcome", kOutcomes.at(static_cast<size_t>(job.outcome))},
                       {"pods", job.pods},
                       {"started", time_text(job.started)},
                       {"ended", time_text(job.ended)},
                       {"waitSeconds", (job.started - job.created) / std::chrono::seconds(1)},
                       {"gpuSeconds", std::llround(job.seconds.used)},
                       {"lostGpuSeconds", std::llround(job.seconds.lost)}};
  return record.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace platoon
