#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "config/config.h"

namespace platoon {

// Reads the configuration file again when it changes, as a mounted ConfigMap does.
class ConfigWatch {
 public:
  // An empty path never changes.
  ConfigWatch(std::string path, const Registry& registry);

  // The new configuration, or what is wrong with the file. It looks once a second.
  std::optional<Result<Config>> poll();

 private:
  std::string path_;
  const Registry& registry_;
  std::optional<std::string> text_;
  std::chrono::steady_clock::time_point looked_at_;
};

}  // namespace platoon
