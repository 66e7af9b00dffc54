#pragma once

#include <map>
#include <string>

#include "codec/convert.h"
#include "proto/workloads.pb.h"

namespace platoon {

// The API server's ResourceQuota admission, for pods.
class Quotas {
 public:
  void add(const api::ResourceQuota& quota);
  // A pod that exists. It counts against the quotas whose status does not say what is used.
  void count_stored(const api::Pod& pod);
  // Charges a new pod. The error is why the API server would refuse it.
  Result<void> admit(const api::Pod& pod);

 private:
  // What a quota's scopes can tell apart.
  struct Traits {
    std::string priority_class;
    bool has_deadline = false;
    bool is_best_effort = false;
    bool looks_across_namespaces = false;

    static Traits of(const api::PodSpec& spec);
    bool are_in_scope(const api::ResourceQuota& quota) const;
    auto operator<=>(const Traits&) const = default;
  };
  using Use = std::map<Traits, Quantities>;
  struct Space {
    std::map<std::string, api::ResourceQuota> quotas;
    Use stored;
    Use admitted;
  };

  std::map<std::string, Space> spaces_;
};

}  // namespace platoon
