#pragma once

#include <httplib.h>

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <thread>

namespace platoon::test {

// An extender. It sees the nodes that pass all of kube-scheduler's filters, and vetoes them for a
// probe, so that one probe leaves nothing behind for the next.
class Witness {
 public:
  Witness() {
    server_.Post("/filter", [this](const httplib::Request& request, httplib::Response& response) {
      const Json asked = Json::parse(request.body);
      const std::string name = asked["Pod"]["metadata"]["name"];
      const std::lock_guard lock(mutex_);
      feasible_[asked["Pod"]["metadata"]["uid"]] = asked["NodeNames"];
      response.set_content(
          Json{{"NodeNames", name.starts_with("probe") ? Json::array() : asked["NodeNames"]}}
              .dump(),
          "application/json");
    });
    server_.set_tcp_nodelay(true);
    port_ = server_.bind_to_any_port("127.0.0.1");
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::yield();
  }
  ~Witness() {
    server_.stop();
    thread_.join();
  }

  std::string config() const {
    return "percentageOfNodesToScore: 100\nprofiles: [{plugins: {postFilter: {disabled: [{name: "
           "'*'}]}}}]\n"
           "extenders: [{filterVerb: filter, nodeCacheCapable: true, urlPrefix: "
           "'http://127.0.0.1:" +
           std::to_string(port_) + "'}]";
  }
  std::set<std::string> feasible(const std::string& uid) {
    const std::lock_guard lock(mutex_);
    return feasible_[uid];
  }

 private:
  using Json = nlohmann::json;

  httplib::Server server_;
  int port_ = 0;
  std::thread thread_;
  std::mutex mutex_;
  std::map<std::string, std::set<std::string>> feasible_;
};

}  // namespace platoon::test
