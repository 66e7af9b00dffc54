#include "live/state/state_store.h"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "kubeclient/url.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr std::chrono::seconds kStateTimeout(3);
constexpr std::chrono::seconds kBetweenReads(10);
constexpr const char* kStateKey = "state.json";

std::string string_at(const std::string& body, const std::string& pointer) {
  const auto object = nlohmann::json::parse(body, nullptr, /*allow_exceptions=*/false);
  const nlohmann::json::json_pointer place(pointer);
  return object.is_object() && object.contains(place) && object[place].is_string()
             ? object[place].get<std::string>()
             : "";
}

}  // namespace

StateStore::StateStore(kube::Client& client, Options options)
    : client_(client),
      options_(std::move(options)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

StateStore::~StateStore() {
  thread_.request_stop();
  thread_.join();
  if (version_) report(flush({}));
}

void StateStore::save(Text text) {
  const std::lock_guard lock(mutex_);
  unwritten_ = std::move(text);
  saved_.notify_one();
}

std::string StateStore::collection() const {
  return "/api/v1/namespaces/" + kube::url_escape(options_.ns) + "/configmaps";
}

void StateStore::run(const std::stop_token& stop) {
  report(load(stop));
  options_.ready();
  while (!stop.stop_requested()) {
    if (!version_) {
      if (!kube::sleep_for(kBetweenReads, stop)) return;
      report(load(stop));
      // What is unwritten lacks what was just read, and is soon replaced.
      if (!version_ || !kube::sleep_for(std::chrono::seconds(2), stop)) continue;
    }
    {
      std::unique_lock lock(mutex_);
      if (!saved_.wait(lock, stop, [this] { return unwritten_ != nullptr; })) return;
    }
    report(flush({}));
    if (version_) kube::sleep_for(options_.between_writes, stop);
  }
}

Result<void> StateStore::load(const std::stop_token& stop) {
  const kube::Response read = client_.send(
      {.path = collection() + '/' + kube::url_escape(options_.name), .timeout = kStateTimeout},
      stop);
  if (read.status == 404) {
    version_ = "";
    return {};
  }
  if (!read.ok())
    return stop.stop_requested() ? Result<void>() : fail("cannot read it: " + read.describe());
  const Result<void> taken = options_.take(string_at(read.body, std::string("/data/") + kStateKey));
  if (!taken)
    return fail(printable(taken.error().message) +
                ". It is left as it is: delete it to store anew");
  version_ = string_at(read.body, "/metadata/resourceVersion");
  return {};
}

Result<void> StateStore::flush(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Text text = std::exchange(unwritten_, nullptr);
  lock.unlock();
  if (!text) return {};
  const std::string version = version_.value_or("");
  const nlohmann::json object = {{"metadata",
                                  {{"name", options_.name},
                                   {"resourceVersion", version},
                                   {"labels", {{"platoon.sched/state", options_.topic}}}}},
                                 {"data", {{kStateKey, text()}}}};
  const kube::Response written =
      client_.send({.method = version.empty() ? "POST" : "PUT",
                    .path = version.empty() ? collection()
                                            : collection() + '/' + kube::url_escape(options_.name),
                    .body = object.dump(),
                    .timeout = kStateTimeout,
                    .may_send = options_.may_write},
                   stop);
  if (written.ok()) {
    version_ = string_at(written.body, "/metadata/resourceVersion");
    return {};
  }
  version_.reset();
  lock.lock();
  if (!unwritten_) unwritten_ = std::move(text);
  return fail("cannot write it: " + written.describe());
}

void StateStore::report(const Result<void>& result) {
  if (result || std::exchange(last_problem_, result.error().message) == result.error().message)
    return;
  spdlog::warn("ConfigMap {}/{}: {}", printable(options_.ns), printable(options_.name),
               last_problem_);
}

}  // namespace platoon
