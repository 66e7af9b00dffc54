#include "live/watcher.h"

#include <spdlog/spdlog.h>

#include "model/text.h"
#include "model/workload.h"

namespace platoon {

Watcher::Watcher(kube::Client& client, Source source, std::function<void(Observation)> observe,
                 std::function<void(int round)> synced, std::function<void()> caught_up)
    : source_(std::move(source)),
      observe_(std::move(observe)),
      reflector_(client, source_.options,
                 {[this](const kube::Identity& identity, std::string_view bytes, bool protobuf) {
                    changed(identity, {bytes, protobuf});
                  },
                  [this](const kube::Identity& identity) { deleted(identity); }, std::move(synced),
                  std::bind_front(&Watcher::answered, this), std::move(caught_up)}),
      thread_([this](const std::stop_token& stop) { reflector_.run(stop); }) {}

void Watcher::changed(const kube::Identity& identity, Encoded object) {
  Result<Decoded<Observation>> decoded = source_.read(object);
  if (!decoded) {
    warn(identity.uid, {printable(source_.options.path + ": skipping " + identity.ns + '/' +
                                  identity.name + ": " + decoded.error().message)});
    if (source_.drops_unreadable) observe_({source_.deletion(identity)});
    return;
  }
  warn(identity.uid, decoded->warnings);
  decoded->value.version = identity.version;
  observe_(std::move(decoded->value));
}

void Watcher::deleted(const kube::Identity& identity) {
  warned_.erase(identity.uid);
  observe_({source_.deletion(identity)});
}

void Watcher::answered(int status, const std::string& path) {
  if (source_.kind == nullptr) return;
  using State = KindAccess::State;
  const State state = status == 403   ? State::kForbidden
                      : status == 404 ? State::kAbsent
                                      : State::kReadable;
  const ObjectKind& kind = *source_.kind;
  const std::string_view key = kind.key_prefix.empty() ? kind.kind : kind.key_prefix;
  observe_({ObjectChange::of(std::string(key), KindAccess{state, path})});
}

void Watcher::warn(const std::string& uid, const std::vector<std::string>& warnings) {
  if (warnings.empty()) {
    warned_.erase(uid);
  } else if (warned_[uid] != warnings) {
    warned_[uid] = warnings;
    for (const std::string& warning : warnings) spdlog::warn("{}", warning);
  }
}

}  // namespace platoon
