#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "config/fields.h"
#include "scheduler/profile.h"

namespace platoon {

struct PluginSetup {
  Field args;        // Absent unless the profile's pluginConfig has an entry for the plugin.
  std::string name;  // The name or alias under which that entry stands.
  Profile& profile;
};

template <class T>
std::unique_ptr<Plugin> make_plain(const PluginSetup& /*setup*/) {
  return std::make_unique<T>();
}

struct PluginKind {
  std::string name;
  std::function<std::unique_ptr<Plugin>(const PluginSetup&)> make;
  int weight = 1;  // Of its score.
  bool is_default = false;
  std::string alias;  // Upstream's name for it.
  // Its hard rules stay on under a "*", which in a file for kube-scheduler cannot have meant them.
  bool survives_wildcard = false;
};

// The plugins that a configuration can name. Their order is that in which filters run.
class Registry {
 public:
  // With platoon's own.
  Registry();

  void add(PluginKind kind) { kinds_.push_back(std::move(kind)); }
  // By name or alias; null if there is none.
  const PluginKind* find(std::string_view name) const;
  const std::vector<PluginKind>& kinds() const { return kinds_; }

 private:
  std::vector<PluginKind> kinds_;
};

// For a plugin of kube-scheduler or scheduler-plugins that is not in the registry: why naming it
// has no effect. Empty for an unknown name.
std::string_view why_plugin_is_idle(std::string_view name);

}  // namespace platoon
