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

// A profile's `plugins`.
class Points {
 public:
  Points(const Field& plugins, const Registry& registry)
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

  EnabledAt of(const PluginKind& kind) const {
    return {.filter = is_on_at(filter_, kind, true),
            .score = is_on_at(score_, kind, false),
            .permit = is_on_at(permit_, kind, true),
            .post_filter = is_on_at(post_filter_, kind, false),
            .elsewhere = is_on_everywhere(kind, true) || elsewhere_.contains(&kind) ||
                         permit_.enabled.contains(&kind) || post_filter_.enabled.contains(&kind) ||
                         reserve_.enabled.contains(&kind)};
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

 private:
  bool is_on_everywhere(const PluginKind& kind, bool is_hard) const {
    return all_.enabled.contains(&kind) || (kind.is_default && !all_.disables(kind, is_hard));
  }

  bool is_on_at(const Point& point, const PluginKind& kind, bool is_hard) const {
    return point.enabled.contains(&kind) ||
           (is_on_everywhere(kind, is_hard) && !point.disables(kind, is_hard));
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

Profile read_profile(const Field& entry, const Registry& registry, SchedulerOptions& options) {
  entry["percentageOfNodesToScore"].has_no_effect("platoon always finds the best of all nodes");
  const Points points(entry["plugins"], registry);
  const auto arguments = read_arguments(entry["pluginConfig"], registry);
  Profile profile;
  for (const PluginKind& kind : registry.kinds()) {
    const auto given = arguments.find(&kind);
    const Arguments own =
        given != arguments.end() ? given->second : Arguments{entry.absent(), kind.name};
    const EnabledAt enabled = points.of(kind);
    std::unique_ptr<Plugin> plugin = kind.make({own.args, own.name, profile, options, enabled});
    points.warn_if_unsafe(kind);
    if (plugin) profile.add(std::move(plugin), points.weight_of(kind), enabled);
  }
  return profile;
}

}  // namespace platoon
