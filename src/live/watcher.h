#pragma once

#include <functional>
#include <string>
#include <thread>
#include <unordered_map>

#include "kubeclient/client.h"
#include "live/sources.h"

namespace platoon {

// Follows one source on a thread of its own, on which it also decodes.
class Watcher {
 public:
  Watcher(kube::Client& client, Source source, std::function<void(Observation)> observe,
          std::function<void(int round)> synced, std::function<void()> caught_up = {});

  int relist() { return reflector_.relist(); }

 private:
  void changed(const kube::Identity& identity, Encoded object);
  void deleted(const kube::Identity& identity);
  void answered(int status, const std::string& path);
  void warn(const std::string& uid, const std::vector<std::string>& warnings);

  Source source_;
  std::function<void(Observation)> observe_;
  // By uid, so that a node's heartbeats do not repeat its warnings.
  std::unordered_map<std::string, std::vector<std::string>> warned_;
  kube::Reflector reflector_;
  std::jthread thread_;
};

}  // namespace platoon
