#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "explain/queues.h"
#include "explain/wording.h"

namespace platoon {
namespace {

std::string quota_text(const Quota& quota) {
  std::string text;
  for (const auto& [name, amount] : quota)
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, format_amount(name, amount));
  return text.empty() ? "-" : text;
}

nlohmann::ordered_json quota_json(const Quota& quota) {
  auto object = nlohmann::ordered_json::object();
  for (const auto& [name, amount] : quota) object[name] = format_amount(name, amount);
  return object;
}

}  // namespace

std::string to_json(const std::vector<QueueRow>& rows) {
  using Json = nlohmann::ordered_json;
  Json queues = Json::array();
  for (const QueueRow& row : rows) {
    queues.push_back(
        {{"name", row.spec.name},
         {"parent", row.spec.parent.empty() ? Json() : Json(row.spec.parent)},
         {"weight", row.spec.weight},
         {"gpus", row.gpus},
         {"shareGpus", row.share_gpus},
         {"fairShareGpus", row.fair_share_gpus},
         {"weightScale", row.weight_scale},
         {"used", quota_json(row.used)},
         {"guaranteed", quota_json(row.spec.guaranteed)},
         {"limit", quota_json(row.spec.limit)},
         {"waitingJobs", row.waiting_jobs},
         {"longestWaitSeconds", std::chrono::round<std::chrono::seconds>(row.longest_wait).count()},
         {"gpuHours", row.gpu_hours}});
  }
  return Json{{"queues", queues}}.dump(2, ' ', /*ensure_ascii=*/false,
                                       Json::error_handler_t::replace) +
         '\n';
}

std::string to_table(const std::vector<QueueRow>& rows) {
  std::vector<std::vector<std::string>> table = {{"QUEUE", "GPUS", "SHARE", "GUARANTEED", "LIMIT",
                                                  "WAITING", "LONGEST WAIT", "GPU-HOURS",
                                                  "FAIR SHARE"}};
  for (const QueueRow& row : rows) {
    table.push_back({std::string(static_cast<size_t>(row.depth) * 2, ' ') + row.spec.name,
                     std::to_string(row.gpus), fmt::format("{:.1f}", row.share_gpus),
                     quota_text(row.spec.guaranteed), quota_text(row.spec.limit),
                     std::to_string(row.waiting_jobs),
                     row.waiting_jobs == 0 ? "-" : duration_text(row.longest_wait),
                     fmt::format("{:.1f}", row.gpu_hours),
                     fmt::format("{:.1f}", row.fair_share_gpus)});
  }
  return aligned(table);
}

}  // namespace platoon
