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
  SchedulerOptions& options;  // So far, with the profiles that come before this one.
  EnabledAt enabled;
};

template <class T>
std::unique_ptr<Plugin> make_plain(const PluginSetup& /*setup*/) {
  return std::make_unique<T>();
}

struct PluginKind {
  std::string name;
  // Called for every profile, so that arguments are checked even where the plugin is off. It
  // returns null if the plugin is only settings.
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

// Adds the plugins that are always on, and that a configuration cannot name.
void add_vendor_plugins(PluginSet& common);

// For a plugin of kube-scheduler or scheduler-plugins that is not in the registry: why naming it
// has no effect. Empty for an unknown name.
std::string_view why_plugin_is_idle(std::string_view name);

}  // namespace platoon
