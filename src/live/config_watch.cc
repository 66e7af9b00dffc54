#include "live/config_watch.h"

#include <filesystem>

#include "kubeclient/kubeconfig.h"

namespace platoon {

ConfigWatch::ConfigWatch(std::string path, const Registry& registry) : registry_(registry) {
  // A pipe can be read only once.
  if (std::error_code error; std::filesystem::is_regular_file(path, error)) path_ = std::move(path);
}

std::optional<Result<Config>> ConfigWatch::poll() {
  const auto now = std::chrono::steady_clock::now();
  if (path_.empty() || now < looked_at_ + std::chrono::seconds(1)) return std::nullopt;
  looked_at_ = now;
  std::string text = kube::read_small_file(path_).value_or("");
  if (text == text_) return std::nullopt;
  text_ = std::move(text);
  return load_config(path_, registry_);
}

}  // namespace platoon
