#pragma once

#include <curl/curl.h>
#include <poll.h>

#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "kubeclient/client.h"
#include "kubeclient/credentials.h"

namespace platoon::kube {

// The error of a request whose `may_send` said no.
inline constexpr const char* kHeldBack = "no longer allowed to write";

// One HTTP connection, for one request at a time. It connects when it needs to.
class Channel {
 public:
  Channel(const Connection& connection, std::shared_ptr<const Credential> credential);
  ~Channel();

  const std::shared_ptr<const Credential>& credential() const { return credential_; }

  // The body of a successful answer goes to `receiver` if that is set. Leaves Response::error empty
  // if there was an answer.
  Response exchange(const Request& request, const Client::Receiver& receiver,
                    const std::stop_token& stop);

  // The same in steps that do not block, for a caller that polls. `request` must outlast end().
  void begin(const Request& request);
  std::span<const pollfd> sockets() const { return sockets_; }
  // How soon advance() is due if no socket is ready.
  std::chrono::milliseconds patience() const;
  // Takes sockets() as poll() has left them.
  void advance(std::span<const pollfd> polled);
  bool is_over() const { return running_ == 0; }
  Response end(const std::stop_token& stop);

 private:
  struct Exchange;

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
  void set_headers(const Request& request);
  void prepare(const Request& request, const Client::Receiver* receiver);
  static int note_socket(CURL* easy, curl_socket_t socket, int wanted, void* channel, void* unused);

  const Connection& connection_;
  std::shared_ptr<const Credential> credential_;
  std::string base_url_;
  Lines route_;
  Lines headers_;
  std::pair<std::string, bool> headers_for_;  // A content type, and whether protobuf is accepted.
  std::unique_ptr<Exchange> exchange_;
  std::vector<pollfd> sockets_;
  int running_ = 0;
  Handle<CURLM, curl_multi_cleanup> multi_;  // Keeps the connection, and lets a stop end a wait.
  Handle<CURL, curl_easy_cleanup> easy_;
};

}  // namespace platoon::kube
