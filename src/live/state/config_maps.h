#pragma once

// The ConfigMaps in which a leader stores what it knows: one text in each.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kubeclient/client.h"

namespace platoon {

// A scheduler goes by the name of its Lease, also with leader election off.
struct SchedulerName {
  std::string ns;
  std::string name;

  std::string text() const { return ns + '/' + name; }
  auto operator<=>(const SchedulerName&) const = default;
};

class StateMap {
 public:
  struct Stored {
    std::string text;
    std::string version;  // Empty if the ConfigMap does not exist.
  };

  // Its name is the scheduler's, a dash and the topic.
  StateMap(kube::Client& client, SchedulerName scheduler, std::string topic)
      : client_(client), scheduler_(std::move(scheduler)), topic_(std::move(topic)) {}

  const std::string& topic() const { return topic_; }
  // For messages.
  std::string title() const;

  [[nodiscard]] Result<Stored> read(const std::stop_token& stop = {}) const;
  // Fails unless the stored version is still that of `state`. Returns the new one.
  [[nodiscard]] Result<std::string> write(const Stored& state,
                                          const std::function<bool()>& may_write) const;

 private:
  std::string collection() const;
  std::string name() const { return scheduler_.name + '-' + topic_; }

  kube::Client& client_;
  SchedulerName scheduler_;
  std::string topic_;
};

// The schedulers that have stored the topic, in any namespace.
[[nodiscard]] Result<std::vector<SchedulerName>> schedulers_with(kube::Client& client,
                                                                 const std::string& topic);

}  // namespace platoon
