#pragma once

// The X.509 certificates of a server and of its clients.

#include <optional>
#include <string>
#include <vector>

#include "model/result.h"

namespace platoon::serve {

// Both in PEM.
struct KeyPair {
  std::string certificates;  // The server's own first.
  std::string key;

  bool operator==(const KeyPair&) const = default;
};

// For localhost and 127.0.0.1, with a new key.
Result<KeyPair> self_signed_pair();

// The fields of a client's certificate that Kubernetes reads.
struct Subject {
  std::string common_name;
  std::vector<std::string> organizations;
  std::string uid;
};

// Nothing unless the first certificate of `chain`, which is in DER, is for a client, is valid now,
// and descends from one of `authorities`, which is in PEM.
std::optional<Subject> verify_client(const std::vector<std::string>& chain,
                                     const std::string& authorities);

// In hexadecimal.
std::string sha256(std::string_view bytes);

}  // namespace platoon::serve
