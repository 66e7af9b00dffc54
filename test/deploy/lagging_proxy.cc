#include "deploy/lagging_proxy.h"

#include <httplib.h>

namespace platoon::test {

LaggingProxy::LaggingProxy(std::unique_ptr<kube::Client> upstream, std::string slow_path)
    : upstream_(std::move(upstream)),
      server_(std::make_unique<httplib::Server>()),
      slow_path_(std::move(slow_path)) {
  const auto forward = [this](const httplib::Request& request, httplib::Response& response) {
    if (request.has_param("watch")) {
      response.set_chunked_content_provider(
          "application/json", [](size_t /*offset*/, httplib::DataSink& sink) {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
            return sink.is_writable();
          });
    } else if (!serves_leases_ && request.path.find("/leases") != std::string::npos) {
      response.status = 503;
    } else {
      const std::string type = request.get_header_value("Content-Type");
      std::string target = request.target;
      if (request.path == slow_path_) {
        const std::string page = request.get_param_value("continue");
        target = request.path + "?limit=1&continue=" + page;
        for (is_holding_ = !page.empty(); is_holding_ && !is_released_;)
          std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
      const kube::Response answer = upstream_->send({request.method, target, request.body, type});
      response.status = answer.status == 0 ? 502 : answer.status;
      response.set_content(answer.body, "application/json");
    }
  };
  server_->Get(".*", forward).Post(".*", forward).Put(".*", forward).Patch(".*", forward);
  // Each watch and each idle connection takes a thread.
  server_->new_task_queue = [] { return new httplib::ThreadPool(128); };
  port_ = server_->bind_to_any_port("127.0.0.1");
  if (port_ < 0) throw std::runtime_error("cannot listen on loopback");
  thread_ = std::thread([this] { server_->listen_after_bind(); });
  while (!server_->is_running()) std::this_thread::yield();
}

LaggingProxy::~LaggingProxy() {
  release_pages();
  server_->stop();
  thread_.join();
}

}  // namespace platoon::test
