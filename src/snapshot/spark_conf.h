#pragma once

// Spark's configuration as the operator hands it to spark-submit, and the pods' sizes that follow
// from it. A role is "driver" or "executor". An error names the property.

#include <map>
#include <string>

#include "codec/convert.h"
#include "model/result.h"
#include "proto/manifests.pb.h"

namespace platoon {

class SparkConf {
 public:
  explicit SparkConf(const api::manifest::SparkApplication::Spec& spec);

  // `key` lacks the leading "spark.". Empty if it is not set.
  std::string get(const std::string& key) const;
  // The properties below a prefix, by the rest of their keys.
  Repeated<api::TextEntry> below(const std::string& prefix) const;

  // The executors that the driver asks for at its start.
  Result<int64_t> executors() const;
  // Those of the role's main container.
  Result<api::ResourceRequirements> resources(const std::string& role) const;

 private:
  Result<int64_t> mebibytes(const std::string& key, int64_t otherwise) const;
  Result<int64_t> memory(const std::string& role) const;
  tl::unexpected<Error> expected(const std::string& key, std::string_view what) const;

  std::map<std::string, std::string> properties_;
  std::string language_;
};

}  // namespace platoon
