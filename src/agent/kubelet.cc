#include "agent/kubelet.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/impl/rpc_method.h>

#include "model/text.h"
#include "proto/podresources.pb.h"

namespace platoon::agent {
namespace {

constexpr std::chrono::seconds kCallLimit(5);
constexpr int kLongestAnswer = 64 << 20;

template <class Answer>
Result<Answer> call(grpc::Channel& channel, const char* method) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kCallLimit);
  Answer answer;
  const grpc::Status status =
      grpc::internal::BlockingUnaryCall(&channel, {method, grpc::internal::RpcMethod::NORMAL_RPC},
                                        &context, kubelet::Empty(), &answer);
  if (!status.ok()) return fail(printable(status.error_message()));
  return answer;
}

void add(const kubelet::Devices& devices, const std::string& pod, std::vector<Device>& list) {
  for (const std::string& id : devices.device_ids())
    list.push_back({devices.resource_name(), id, pod});
}

}  // namespace

Result<DeviceUse> ask_kubelet(const std::string& socket) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kLongestAnswer);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  const auto channel =
      grpc::CreateCustomChannel(socket.starts_with("unix:") ? socket : "unix:" + socket,
                                grpc::InsecureChannelCredentials(), arguments);

  const auto refuse = [&](const Error& error) {
    return fail("the kubelet at " + printable(socket) + " does not answer: " + error.message);
  };
  const auto offered =
      call<kubelet::Allocatable>(*channel, "/v1.PodResourcesLister/GetAllocatableResources");
  if (!offered) return refuse(offered.error());
  const auto pods = call<kubelet::PodList>(*channel, "/v1.PodResourcesLister/List");
  if (!pods) return refuse(pods.error());

  DeviceUse use;
  for (const kubelet::Devices& devices : offered->devices()) add(devices, "", use.healthy);
  for (const kubelet::PodList::Pod& pod : pods->pods()) {
    for (const kubelet::PodList::Container& container : pod.containers()) {
      for (const kubelet::Devices& devices : container.devices()) {
        add(devices, pod.ns() + '/' + pod.name(), use.held);
      }
    }
  }
  return use;
}

}  // namespace platoon::agent
