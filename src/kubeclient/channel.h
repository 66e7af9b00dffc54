#pragma once

#include <curl/curl.h>

#include <memory>
#include <stop_token>

#include "kubeclient/client.h"
#include "kubeclient/credentials.h"

namespace platoon::kube {

// The error of a request whose `may_send` said no.
inline constexpr const char* kHeldBack = "no longer allowed to write";

// One HTTP connection, for one request at a time. It connects when it needs to.
class Channel {
 public:
  Channel(const Connection& connection, std::shared_ptr<const Credential> credential);

  const std::shared_ptr<const Credential>& credential() const { return credential_; }

  // The body of a successful answer goes to `receiver` if that is set. Leaves Response::error empty
  // if there was an answer.
  Response exchange(const Request& request, const Client::Receiver& receiver,
                    const std::stop_token& stop);

 private:
  template <auto Free>
  struct Deleter {
    void operator()(auto* handle) const { Free(handle); }
  };
  template <class T, auto Free>
  using Handle = std::unique_ptr<T, Deleter<Free>>;
  using Lines = Handle<curl_slist, curl_slist_free_all>;

  static void append(Lines& lines, const std::string& line);
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }
  void set_pem(CURLoption option, const std::string& pem);
  void set_up_tls();
  void set_up_proxy();
  Lines headers_of(const Request& request) const;
  CURLcode perform(const std::stop_token& stop);

  const Connection& connection_;
  std::shared_ptr<const Credential> credential_;
  std::string base_url_;
  Lines route_;
  Handle<CURLM, curl_multi_cleanup> multi_;  // Keeps the connection, and lets a stop end a wait.
  Handle<CURL, curl_easy_cleanup> easy_;
};

}  // namespace platoon::kube
