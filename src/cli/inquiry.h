#pragma once

// What the commands that only read ask about: files, a live cluster, or one namespace of it.

#include "cli/cluster_flags.h"
#include "inquiry/cluster_mirror.h"
#include "inquiry/scheduler_state.h"

namespace platoon {

struct InquiryFlags {
  ClusterFlags cluster;
  std::vector<std::string> files;
  std::string now;
};

void add_inquiry_flags(CLI::App& command, InquiryFlags& flags);

class Inquiry {
 public:
  struct Failure {
    int status;
    std::string message;
  };
  template <class T>
  using Outcome = tl::expected<T, Failure>;

  // Reads the flags and the configuration, and nothing from the cluster yet.
  static Outcome<Inquiry> prepare(const InquiryFlags& flags, const Registry& registry);

  // That of -n, else of the kubeconfig's context. Empty for all: with -A, or for files.
  std::string ns() const;
  // For a user without rights on the whole cluster it follows `ns`, unless that is empty.
  Outcome<void> open(const std::string& ns, const std::stop_token& stop = {});

  // Whether only the scheduler's notes on the pods can answer.
  bool is_one_namespace() const { return is_one_namespace_; }
  // That of --config, or the default.
  const Config& config() const { return config_; }
  // Only for a live cluster.
  kube::Client& client() const { return *client_; }
  // Null for files.
  const ClusterMirror* mirror() const { return mirror_.get(); }

  struct Look {
    Snapshot snapshot;
    OptionsFactory options;
  };
  // The present state. It prints each warning once. `target` is as for explain().
  Look look(const std::string& target = "");

 private:
  Inquiry(InquiryFlags flags, const Registry& registry, Config config)
      : flags_(std::move(flags)), registry_(&registry), config_(std::move(config)) {}

  InquiryFlags flags_;
  const Registry* registry_;
  Config config_;
  Snapshot files_;
  std::unique_ptr<kube::Client> client_;
  std::unique_ptr<ClusterMirror> mirror_;
  bool is_one_namespace_ = false;
  std::set<std::string> warned_;
};

inline int complain(const Inquiry::Failure& failure) {
  return complain(failure.status, failure.message);
}

}  // namespace platoon
