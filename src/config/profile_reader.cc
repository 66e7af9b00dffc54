#include "config/profile_reader.h"

#include <algorithm>
#include <map>

namespace platoon {
namespace {

// One extension point's `enabled` and `disabled`.
struct Point {
  struct Entry {
    Field field;
    int weight;
  };

  bool disables(const PluginKind& kind, bool is_hard) const {
    return disabled.contains(&kind) || (disables_all && !(is_hard && kind.survives_wildcard));
  }

  std::map<const PluginKind*, Entry> enabled;
  std::map<const PluginKind*, Field> disabled;
  bool disables_all = false;
};

// Null, with a finding, for a plugin that is not in the registry.
const PluginKind* look_up(const Field& name, const Registry& registry) {
  const std::string text = name.required_text();
  if (const PluginKind* kind = registry.find(text)) return kind;
  if (const std::string_view why = why_plugin_is_idle(text); !why.empty()) {
    name.warn(text + " has no effect: " + std::string(why));
  } else {
    name.refuse("unknown plugin " + quote_text(text));
  }
  return nullptr;
}

Point read_point(const Field& field, const Registry& registry) {
  Point point;
  for (const Field& item : field["enabled"].items()) {
    const auto weight = static_cast<int>(item["weight"].integer(1, 0, kMaxWeight));
    const PluginKind* kind = look_up(item["name"], registry);
    if (kind != nullptr &&
        !point.enabled.emplace(kind, Point::Entry{item, std::max(weight, 1)}).second) {
      item.refuse(kind->name + " is enabled twice");
    }
  }
  for (const Field& item : field["disabled"].items()) {
    item["weight"].integer(1, 0, kMaxWeight);
    const std::string name = item["name"].required_text();
    if (name == "*") {
      point.disables_all = true;
    } else if (const PluginKind* kind = registry.find(name)) {
      point.disabled.emplace(kind, item);
    } else if (why_plugin_is_idle(name).empty()) {
      item.warn("has no effect: there is no plugin " + quote_text(name));
    }
  }
  return point;
}

struct Arguments {
  Field args;
  std::string name;
};

std::map<const PluginKind*, Arguments> read_arguments(const Field& list, const Registry& registry) {
  std::map<const PluginKind*, Arguments> found;
  for (const Field& item : list.items()) {
    const Field args = item["args"];
    args["apiVersion"].text();
    args["kind"].text();
    const PluginKind* kind = look_up(item["name"], registry);
    if (kind == nullptr) {
      args.raw();
    } else if (!found.emplace(kind, Arguments{args, item["name"].text()}).second) {
      item.refuse(kind->name + " is configured twice");
    }
  }
  return found;
}

class Stages {
 public:
  Stages(const Field& plugins, const Registry& registry)
      : all_(read_point(plugins["multiPoint"], registry)),
        filter_(read_point(plugins["filter"], registry)),
        score_(read_point(plugins["score"], registry)),
        reserve_(read_point(plugins["reserve"], registry)),
        permit_(read_point(plugins["permit"], registry)),
        post_filter_(read_point(plugins["postFilter"], registry)) {
    // platoon's plugins do the work of these points within the others.
    for (const char* name :
         {"preEnqueue", "queueSort", "preFilter", "preScore", "preBind", "bind", "postBind",
          "placementGenerate", "placementScore", "podGroupPostFilter"}) {
      elsewhere_.merge(read_point(plugins[name], registry).enabled);
    }
  }

  void add(const PluginKind& kind, std::unique_ptr<Plugin> owned, Profile& profile) const {
    Plugin* plugin = owned.get();
    const auto* filter = at<FilterPlugin>(filter_, kind, plugin, true);
    const auto* score = at<ScorePlugin>(score_, kind, plugin, false);
    auto* constraint = at<ConstraintPlugin>(filter_, kind, plugin, true);
    auto* preference = at<PreferencePlugin>(score_, kind, plugin, false);
    const auto* permit = at<PermitPlugin>(permit_, kind, plugin, true);
    const bool is_on = is_on_everywhere(kind, true) || elsewhere_.contains(&kind) ||
                       permit_.enabled.contains(&kind) || post_filter_.enabled.contains(&kind) ||
                       reserve_.enabled.contains(&kind) || filter != nullptr || score != nullptr ||
                       constraint != nullptr || preference != nullptr;
    warn_if_unsafe(kind);
    if (!is_on) return;
    profile.plugins.push_back(std::move(owned));
    if (filter != nullptr) profile.filters.push_back(filter);
    if (score != nullptr) profile.scores.push_back({score, weight_of(kind)});
    if (permit != nullptr) profile.permits.push_back(permit);
    if (auto* preemption = at<PreemptionPlugin>(post_filter_, kind, plugin, false))
      profile.preemption = preemption;
    if (constraint != nullptr) profile.constraints.push_back(constraint);
    if (preference != nullptr) profile.preferences.push_back({preference, weight_of(kind)});
    // Its other stages would go wrong without its tally.
    if (auto* tally = dynamic_cast<ReservePlugin*>(plugin)) profile.reserves.push_back(tally);
    if (auto* watch = dynamic_cast<WatchPlugin*>(plugin)) profile.watches.push_back(watch);
    if (auto* groups = dynamic_cast<GroupPlugin*>(plugin)) profile.groups = groups;
    if (auto* network = dynamic_cast<NetworkPlugin*>(plugin)) profile.network = network;
    if (auto* devices = dynamic_cast<DevicePlugin*>(plugin);
        constraint != nullptr && devices != nullptr)
      profile.devices = devices;
  }

 private:
  bool is_on_everywhere(const PluginKind& kind, bool is_hard) const {
    return all_.enabled.contains(&kind) || (kind.is_default && !all_.disables(kind, is_hard));
  }

  template <class Stage>
  Stage* at(const Point& point, const PluginKind& kind, Plugin* plugin, bool is_hard) const {
    const bool is_on = point.enabled.contains(&kind) ||
                       (is_on_everywhere(kind, is_hard) && !point.disables(kind, is_hard));
    return is_on ? dynamic_cast<Stage*>(plugin) : nullptr;
  }

  int weight_of(const PluginKind& kind) const {
    for (const Point* point : {&score_, &all_}) {
      if (const auto entry = point->enabled.find(&kind); entry != point->enabled.end()) {
        return entry->second.weight;
      }
    }
    return kind.weight;
  }

  void warn_if_unsafe(const PluginKind& kind) const {
    if (kind.name == "Gang" && !is_on_everywhere(kind, true)) {
      all_.disabled.at(&kind).warn(
          "without Gang, the pods of a gang are placed one by one, and topology marks are not "
          "read");
    }
    if (const auto off = filter_.disabled.find(&kind);
        kind.name == "BinPack" && off != filter_.disabled.end()) {
      off->second.warn("has no effect: requests must always fit");
    }
  }

  Point all_;
  Point filter_;
  Point score_;
  Point reserve_;
  Point permit_;
  Point post_filter_;
  std::map<const PluginKind*, Point::Entry> elsewhere_;
};

}  // namespace

Profile read_profile(const Field& entry, const Registry& registry) {
  entry["percentageOfNodesToScore"].has_no_effect("platoon always finds the best of all nodes");
  const Stages stages(entry["plugins"], registry);
  const auto arguments = read_arguments(entry["pluginConfig"], registry);
  Profile profile;
  for (const PluginKind& kind : registry.kinds()) {
    const auto given = arguments.find(&kind);
    const Arguments own =
        given != arguments.end() ? given->second : Arguments{entry.absent(), kind.name};
    stages.add(kind, kind.make({own.args, own.name, profile}), profile);
  }
  return profile;
}

}  // namespace platoon
