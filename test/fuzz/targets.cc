#include "fuzz/targets.h"

#include <stdexcept>

#include "cel/selector.h"
#include "codec/document.h"
#include "codec/objects.h"
#include "codec/timestamp.h"
#include "config/config.h"
#include "kubeclient/encoding.h"
#include "kubeclient/url.h"
#include "model/gpu_links.h"
#include "model/quantity.h"
#include "support/printouts.h"

namespace platoon::test {
namespace {

bool accepts_selector(std::string_view input) {
  const cel::Device device{.driver = "gpu",
                           .attributes = {{"gpu/model", "A100"},
                                          {"gpu/index", int64_t{2}},
                                          {"gpu/healthy", true},
                                          {"gpu/version", cel::Version{"1.2.3-rc.1"}}},
                           .capacity = {{"gpu/memory", 80'000}}};
  const Result<cel::Selector> selector = cel::Selector::compile(input);
  return selector && selector->matches(device);
}

std::vector<std::string> selector_seeds() {
  return {
      "device.driver == 'gpu' && device.attributes['gpu'].model.lowerAscii().matches('^a[0-9]+$')",
      "device.capacity['gpu'].memory.add(1).sub(quantity('1.5Ki')).compareTo(quantity('1e3')) < 0",
      "cel.bind(g, device.attributes.gpu, has(g.index) ? g.?x.orValue(-1) * 2 % 3 > 0 : g.healthy)",
      "device.attributes.gpu.version.isLessThan(semver('v2.0', true)) || isSemver('1.0.0-a+b')",
      "[1, 2u, 3.5e0, ?optional.none()].map(x, x > 1, string(x)).join('-').split('').size() > 0",
      "{'a': [0x1F], ?true: {}[?null]}.all(k, v, v.exists_one(i, i in [int('7') / 2]))",
      R"(r'\d'.replace('d', """\u00e9\n""", 1).substring(1, 2).trim().indexOf(string(b'\101')) != 0)",
      "sets.contains([type(1), dyn(uint(2.0))].filter(t, t != int), [optional.of(1).optMap(x, x)])",
  };
}

// One protobuf field of a length-delimited type.
std::string field(int number, const std::string& bytes) {
  std::string encoded(1, static_cast<char>(number << 3 | 2));
  size_t size = bytes.size();
  for (; size >= 0x80; size >>= 7) encoded += static_cast<char>(size | 0x80);
  return encoded + static_cast<char>(size) + bytes;
}

std::string protobuf_pod() {
  const std::string metadata =
      field(1, "train") + field(3, "team") + field(5, "u1") + field(6, "7");
  const std::string limit = field(1, "nvidia.com/gpu") + field(2, field(1, "2"));
  const std::string container = field(1, "main") + field(8, field(1, limit));
  return field(1, metadata) + field(2, field(2, container));
}

std::string json_pod() {
  return R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"train","namespace":"team",)"
         R"("uid":"u1","resourceVersion":"7","creationTimestamp":"2025-03-01T12:00:00Z",)"
         R"("labels":{"app":"train"}},"spec":{"priority":5,"nodeSelector":{"rack":"a"},)"
         R"("tolerations":[{"key":"gpu","operator":"Exists","effect":"NoSchedule"}],)"
         R"("affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":)"
         R"([{"topologyKey":"rack","labelSelector":{"matchLabels":{"app":"train"}}}]}},)"
         R"("initContainers":[{"name":"side","restartPolicy":"Always",)"
         R"("resources":{"requests":{"memory":"7Ei"}}}],)"
         R"("containers":[{"name":"main","ports":[{"hostPort":80}],"resources":)"
         R"({"requests":{"cpu":"500m","memory":"1Gi"},"limits":{"nvidia.com/gpu":2}}}]},)"
         R"("status":{"phase":"Pending"}})";
}

std::string protobuf_watch() {
  const std::string object = std::string("k8s\0", 4) + field(2, protobuf_pod());
  const std::string event = field(1, "ADDED") + field(2, field(1, object));
  const std::string frame = std::string(3, '\0') + static_cast<char>(event.size()) + event;
  return frame + frame;
}

std::string protobuf_page() {
  const std::string list = field(1, field(2, "7")) + field(2, field(1, field(1, "a"))) +
                           field(2, field(1, field(1, "b")));
  return std::string("k8s\0", 4) + field(1, field(1, "v1")) + field(2, list) + field(3, "");
}

std::string json_watch() {
  return R"({"type":"ADDED","object":)" + json_pod() + "}\n" +
         R"({"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired"}})" + "\n";
}

template <bool IsProtobuf>
bool accepts_pod(std::string_view input) {
  return decode_pod({input, IsProtobuf}).has_value();
}

// Also checks that the events do not depend on how the network cuts the stream.
template <bool IsProtobuf>
bool accepts_watch(std::string_view input) {
  const auto events_in_pieces_of = [input](size_t size) {
    std::vector<std::string> events;
    const auto keep = [&](const kube::WatchEvent& event) {
      events.push_back(event.type + std::string(event.object.bytes));
      return true;
    };
    kube::WatchDecoder decoder;
    for (size_t at = 0; at < input.size(); at += size) {
      if (!decoder.feed(input.substr(at, size), IsProtobuf, keep)) break;
    }
    return events;
  };
  const std::vector<std::string> events = events_in_pieces_of(input.size());
  if (events != events_in_pieces_of(3)) throw std::logic_error("the cuts changed the events");
  return !events.empty();
}

bool accepts_page(std::string_view input) {
  const auto items_in_pieces_of = [input](size_t size) {
    std::vector<std::string> items;
    kube::PageDecoder decoder(
        [&](const kube::Item& item, bool /*protobuf*/) { items.emplace_back(item.bytes); });
    for (size_t at = 0; at < input.size(); at += size) {
      if (!decoder.feed(input.substr(at, size), true)) break;
    }
    return std::pair(items, decoder.finish().has_value());
  };
  const auto whole = items_in_pieces_of(input.size());
  if (whole != items_in_pieces_of(3)) throw std::logic_error("the cuts changed the items");
  return whole.second;
}

}  // namespace

std::vector<FuzzTarget> fuzz_targets() {
  using Input = std::string_view;
  return {
      {"cel", accepts_selector, selector_seeds()},
      {"quantity",
       [](Input in) { return parse_quantity(in).has_value(); },
       {"1.5Gi", "-250m", "+12e-3", "9223372036854775807E"}},
      {"gpu_links",
       [](Input in) { return parse_gpu_links(in).has_value(); },
       {pcie_printout(), cube_mesh_printout()}},
      {"documents",
       [](Input in) { return parse_documents(in, "input").has_value(); },
       {json_pod(),
        "a: &base {b: [1, 0x2, yes, ~]}\nc:\n  <<: *base\n  d: |\n    text\n---\n- \"\\u00e9\"\n"}},
      {"pod_json", accepts_pod<false>, {json_pod()}},
      {"pod_protobuf", accepts_pod<true>, {protobuf_pod()}},
      {"config",
       [](Input in) { return parse_config(in).has_value(); },
       {std::string(default_config_text())}},
      {"timestamp",
       [](Input in) { return parse_timestamp(in).has_value(); },
       {"2025-03-01T12:00:00Z", "2025-03-01T13:00:00.5+01:00"}},
      {"url",
       [](Input in) { return kube::parse_url(in).has_value(); },
       {"https://me:p%40ss@api.example:6443/prefix/", "http://[::1]:8080", "api.example"}},
      {"page", accepts_page, {protobuf_page()}},
      {"watch_json", accepts_watch<false>, {json_watch()}},
      {"watch_protobuf", accepts_watch<true>, {protobuf_watch()}},
  };
}

}  // namespace platoon::test
