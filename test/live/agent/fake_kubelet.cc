#include "live/agent/fake_kubelet.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <mutex>

namespace platoon::test {
namespace {

// A length-delimited protobuf field.
std::string field(int number, const std::string& content) {
  std::string bytes(1, static_cast<char>(number << 3 | 2));
  size_t length = content.size();
  for (; length > 127; length >>= 7) bytes += static_cast<char>((length & 127) | 128);
  return bytes + static_cast<char>(length) + content;
}

// One entry for each id and NUMA node, as the kubelet sends them.
std::string encode(int number, const FakeKubelet::Devices& devices) {
  std::string bytes;
  for (const FakeKubelet::Device& device : devices) {
    for (const char* numa : {"\x08\x01", "\x08\x02"}) {
      bytes +=
          field(number, field(1, device.resource) + field(2, device.id) + field(3, field(1, numa)));
    }
  }
  return bytes;
}

class Answer final : public grpc::ServerGenericBidiReactor {
 public:
  explicit Answer(const std::string& bytes) {
    const grpc::Slice slice(bytes);
    buffer_ = grpc::ByteBuffer(&slice, 1);
    StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
  }
  void OnDone() override { delete this; }

 private:
  grpc::ByteBuffer buffer_;
};

}  // namespace

struct FakeKubelet::State final : grpc::CallbackGenericService {
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    const std::lock_guard lock(mutex);
    const auto found = answers.find(context->method());
    if (found == answers.end()) return CallbackGenericService::CreateReactor(context);
    lists += found->first.ends_with("/List") ? 1 : 0;
    return new Answer(found->second);
  }

  std::string ns;
  std::mutex mutex;
  std::map<std::string, std::string> answers;
  std::atomic<int> lists = 0;
  std::unique_ptr<grpc::Server> server;
};

FakeKubelet::FakeKubelet(const std::string& socket, const std::string& ns)
    : state_(std::make_unique<State>()) {
  state_->ns = ns;
  state_->server = grpc::ServerBuilder()
                       .AddListeningPort("unix:" + socket, grpc::InsecureServerCredentials())
                       .RegisterCallbackGenericService(state_.get())
                       .BuildAndStart();
}

FakeKubelet::~FakeKubelet() { state_->server->Shutdown(); }

void FakeKubelet::set(const Devices& healthy, const std::map<std::string, Devices>& held) {
  std::string pods;
  for (const auto& [name, devices] : held) {
    pods += field(
        1, field(1, name) + field(2, state_->ns) + field(3, field(1, "main") + encode(2, devices)));
  }
  const std::lock_guard lock(state_->mutex);
  state_->answers = {{"/v1.PodResourcesLister/List", pods},
                     {"/v1.PodResourcesLister/GetAllocatableResources", encode(1, healthy)}};
}

int FakeKubelet::lists() const { return state_->lists; }

}  // namespace platoon::test
