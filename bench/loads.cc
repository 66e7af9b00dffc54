#include "loads.h"

#include <fmt/format.h>

#include "cluster/relations.h"
#include "model/marks.h"
#include "snapshot/snapshot.h"
#include "support/dice.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

constexpr int kHighPriority = 100;

std::string numbered(std::string_view prefix, int number) {
  return fmt::format("{}{}", prefix, number);
}

Node node_of(const Load& load, int number) {
  const Node node =
      racked_node(numbered("n", number), std::to_string(number / 256), std::to_string(number / 16));
  return labelled(labelled(node, "pool", number < load.nodes / 2 ? "busy" : "free"), kZone,
                  std::to_string(number / 16 % 4));
}

// Those for the pool "busy" do not fit, and preempt if they have a priority.
void submit(Load& load, std::vector<Pod> job, const char* pool, int priority = 0) {
  for (Pod& pod : job) {
    pod.demand.node_selector = pod.demand.node_selector.with("pool", pool);
    pod.priority = priority;
    if (pod.created == Time()) pod.created = kLoadTime;
    load.waiting.push_back(std::move(pod));
  }
}

Pod shaped(Pod pod, int shape) {
  pod.demand.scored_memory_bytes = int64_t{1000 + shape} << 20;
  set_amount(pod.demand.requests, kMemory, pod.demand.scored_memory_bytes);
  return pod;
}

std::vector<Pod> pinned(const std::string& name, int first_node, int members) {
  std::vector<Pod> gang = make_gang(name, members, 1);
  for (int i = 0; i < members; ++i)
    gang[i].demand.node_selector = {{kHostname, numbered("n", first_node + i)}};
  return gang;
}

std::vector<Pod> exclusive(const std::string& name) {
  const auto about = [](std::vector<Requirement> requirements) {
    return PodAffinityTerm{LabelSelector{{}, std::move(requirements)}, {"ml"}, {}, kRack};
  };
  std::vector<Pod> gang = make_gang(name, 8, 8);
  for (Pod& pod : gang) {
    pod = labelled(pod, "set", name);
    pod.affinity = {about({{"set", "In", {name}}})};
    pod.anti_affinity = {about({{"set", "Exists"}, {"set", "NotIn", {name}}})};
  }
  return gang;
}

// Nodes of their own with 8 GPUs and 8 NICs, every tenth short of a NIC, and pods that need pairs.
void add_claims(Load& load, int pods) {
  std::string yaml;
  const auto add = [&](std::string_view kind, const std::string& name, const std::string& spec) {
    yaml += fmt::format(
        "---\n{{apiVersion: resource.k8s.io/v1, kind: {}, metadata: {{name: {}}}, spec: {}}}\n",
        kind, name, spec);
  };
  std::string requests;
  std::string constraints;
  for (const char* kind : {"gpu", "nic"}) {
    add("DeviceClass", kind,
        fmt::format(
            "{{selectors: [{{cel: {{expression: \"device.driver == '{}.nvidia.com'\"}}}}]}}",
            kind));
    for (int node = 0; node < pods * 5 / 4; ++node) {
      std::string devices;
      for (int i = kind[0] == 'n' && node % 10 == 0 ? 1 : 0; i < 8; ++i)
        devices += fmt::format("{{name: d{0}, attributes: {{a.io/root: {{int: {0}}}}}}}, ", i);
      add("ResourceSlice", fmt::format("d{}-{}", node, kind),
          fmt::format("{{driver: {1}.nvidia.com, nodeName: d{0}, devices: [{2}], "
                      "pool: {{name: d{0}, generation: 1, resourceSliceCount: 1}}}}",
                      node, kind, devices));
      if (kind[0] == 'g') load.objects.emplace_back(make_node(numbered("d", node), 0));
    }
    for (int i = 0; i < 8; ++i) {
      requests += fmt::format("{{name: {0}{1}, exactly: {{deviceClassName: {0}}}}}, ", kind, i);
      if (kind[0] == 'g')
        constraints +=
            fmt::format("{{requests: [gpu{0}, nic{0}], matchAttribute: a.io/root}}, ", i);
    }
  }
  add("ResourceClaimTemplate", "pairs",
      fmt::format("{{spec: {{devices: {{requests: [{}], constraints: [{}]}}}}}}", requests,
                  constraints));
  const TempDir folder;
  Result<Snapshot> snapshot = platoon::load_snapshot({folder.write("devices.yaml", yaml)});
  if (!snapshot) throw std::runtime_error(snapshot.error().message);
  for (ObjectChange& change : snapshot->objects) load.objects.emplace_back(std::move(change));
  for (Pod& pod : make_gang("claims", pods, 0)) {
    pod.ns = "default";
    pod.created = kLoadTime;
    pod.device_claims = {{"devices", "", "pairs"}};
    load.waiting.push_back(std::move(pod));
  }
}

// A pool of its own, as large as the busy one, whose nodes are half full of movable pods.
void submit_among_movables(Load& load, std::vector<Pod> job) {
  const bool is_there = !load.running.empty() && load.running.back().uid.starts_with("movable");
  for (int i = 0; !is_there && i < load.nodes / 2 * 4; ++i) {
    const std::string node = numbered("half", i / 4);
    if (i % 4 == 0) load.objects.emplace_back(labelled(make_node(node), "pool", "half"));
    Pod pod = annotated(make_pod(numbered("movable", i), 1), marks::kMovable, "true");
    pod.demand.node_selector = {{"pool", "half"}};
    pod.node_name = node;
    pod.created = pod.started = kLoadTime - std::chrono::seconds(i % 600);
    load.running.push_back(std::move(pod));
  }
  for (Pod& pod : job) pod.created = kLoadTime - std::chrono::hours(1);
  submit(load, std::move(job), "half");
}

// Ten queues have the busy pool, and twenty want it.
void contend(Load& load, int jobs) {
  Dice dice(2);
  for (int i = 0; i < 20; ++i) {
    load.queues.push_back(
        {.name = numbered("team", i), .guaranteed = {{std::string(kNvidiaGpu), load.nodes / 6}}});
  }
  for (Pod& pod : load.running) pod.queue = numbered("team", dice.roll(0, 9));
  for (int i = 0; i < jobs; ++i) {
    const int members = dice.pick({1, 1, 1, 2, 4, 16});
    std::vector<Pod> job =
        make_gang(numbered("rival", i), members, members > 1 ? 8 : dice.pick({1, 2, 4, 8}));
    const std::string queue = numbered("team", dice.roll(0, 19));
    for (Pod& pod : job) pod.queue = queue;
    submit(load, job, "busy", dice.pick({0, 5}));
  }
}

// A running gang fills a pool of its own, of which another wants eight nodes.
void add_victim(Load& load, const char* pool, int members, int minimum) {
  for (Pod& pod : make_gang(pool, members, 8)) {
    pod.node_name = pod.name;
    pod.created = pod.started = kLoadTime - std::chrono::hours(1);
    load.objects.emplace_back(labelled(make_node(pod.name), "pool", pool));
    load.running.push_back(in_gang(pod, pool, minimum));
  }
  submit(load, make_gang(fmt::format("{}-taker", pool), 8, 8), pool, kHighPriority);
}

// Calls add(load, i) for each i below the size.
template <class Add>
std::function<void(Load&, int)> each(Add add) {
  return [add](Load& load, int size) {
    for (int i = 0; i < size; ++i) add(load, i);
  };
}

std::vector<Dimension> many_jobs() {
  return {{"pods that start", 1000, each([](Load& load, int i) {
             submit(load, {make_pod(numbered("lone", i), 1)}, "free");
           })},
          {"shapes that start", 200, each([](Load& load, int i) {
             submit(load, {shaped(make_pod(numbered("shape", i), 1), i)}, "free");
           })},
          {"shapes that wait", 500, each([](Load& load, int i) {
             submit(load, {shaped(make_pod(numbered("waits", i), 1), i)}, "busy");
           })},
          {"shapes that have waited an hour", 500, each([](Load& load, int i) {
             Pod pod = shaped(make_pod(numbered("old", i), 8), i * 7919 % 5003);
             pod.created = kLoadTime - std::chrono::hours(1);
             submit(load, {pod}, "busy");
           })},
          {"shapes that wait for services", 500,
           [](Load& load, int size) {
             for (Pod& pod : load.running)
               pod.controller = Controller{"ReplicaSet", "service", "uid"};
             for (int i = 0; i < size; ++i) {
               Pod pod = shaped(make_pod(numbered("stuck", i), 8), i * 7919 % 5003);
               pod.created = kLoadTime - std::chrono::hours(1);
               submit(load, {pod}, "busy");
             }
           }},
          {"node selectors that wait", 100, each([](Load& load, int i) {
             Pod pod = make_pod(numbered("picky", i), 1);
             pod.demand.node_selector = {{kRack, std::to_string(i)}};
             submit(load, {pod}, "busy");
           })},
          {"resource names", 200, each([](Load& load, int i) {
             Pod pod = make_pod(numbered("odd", i), 1);
             set_amount(pod.demand.requests, numbered("example.com/r", i), 1);
             submit(load, {pod}, "free");
           })},
          {"gangs that can never fit", 50, each([](Load& load, int i) {
             std::vector<Pod> gang =
                 make_gang(numbered("never", i), 17, 8, {{marks::kRequiredTopology, kRack}});
             for (Pod& pod : gang) pod = shaped(pod, i);
             submit(load, gang, "busy", kHighPriority);
           })},
          {"gangs too large for the rack that they want", 2, each([](Load& load, int i) {
             const std::string name = numbered("close", i);
             submit(load, with(make_gang(name, 17, 8), &Pod::affinity, term(name, kRack)), "busy",
                    kHighPriority);
           })},
          {"preempting gangs", 30, each([](Load& load, int i) {
             submit(load, make_gang(numbered("taker", i), 4, 8), "busy", kHighPriority);
           })},
          {"reclaiming gangs", 30,
           [](Load& load, int size) {
             load.queues.push_back(
                 {.name = "owner", .guaranteed = {{std::string(kNvidiaGpu), 32 * size}}});
             for (int i = 0; i < size; ++i) {
               std::vector<Pod> gang = make_gang(numbered("owner", i), 4, 8);
               for (Pod& pod : gang) pod.queue = "owner";
               submit(load, gang, "busy");
             }
           }},
          {"gangs that move others", 10, each([](Load& load, int i) {
             submit_among_movables(load, make_gang(numbered("mover", i), 4, 8));
           })},
          {"jobs of 20 queues that contend", 100, contend},
          {"gangs that wait for one GPU model", 10,
           [](Load& load, int size) {
             for (int i = 0; i < load.nodes; ++i)
               load.objects[i] =
                   labelled(node_of(load, i), "nvidia.com/gpu.product", i % 3 == 0 ? "A" : "B");
             for (int i = 0; i < size; ++i)
               submit(load, make_gang(numbered("choosy", i), 2 + i * 2, 8), "busy");
           }},
          {"exclusive JobSets", 30,
           each([](Load& load, int i) { submit(load, exclusive(numbered("set", i)), "free"); })}};
}

std::vector<Dimension> large_gangs() {
  const auto with_rule = [](auto list, auto rule) {
    return [=](Load& load, int size) {
      const std::string name(*rule.selector->labels.find("job"));
      submit(load, with(make_gang(name, size, 1), list, rule), "free");
    };
  };
  return {
      {"members of a gang", 400,
       [](Load& load, int size) { submit(load, make_gang("plain", size, 2), "free"); }},
      {"members in slices", 400,
       [](Load& load, int size) {
         const Labels slices = {{marks::kSliceSize, "8"}, {marks::kSliceRequiredTopology, kRack}};
         submit(load, make_gang("sliced", size, 2, slices), "free");
       }},
      {"members that preempt", 100,
       [](Load& load, int size) {
         submit(load, make_gang("large", size, 8), "busy", kHighPriority);
       }},
      {"members that move others", 25,
       [](Load& load, int size) { submit_among_movables(load, make_gang("mover", size, 8)); }},
      {"members of an elastic gang", 2000,
       [](Load& load, int size) {
         std::vector<Pod> gang = make_gang("elastic", size, 8);
         for (Pod& pod : gang) pod = in_gang(pod, "elastic", 2);
         submit(load, gang, "free");
         for (int i = 0; i < 10; ++i) load.later.emplace_back(PodDeleted{gang[i].uid});
       }},
      {"members pinned to hosts", 200,
       [](Load& load, int size) { submit(load, pinned("pinned", load.nodes / 2, size), "free"); }},
      {"pinned members that wait", 200,
       [](Load& load, int size) { submit(load, pinned("stuck", 0, size), "busy"); }},
      {"pinned members that preempt", 100,
       [](Load& load, int size) { submit(load, pinned("pushy", 0, size), "busy", kHighPriority); }},
      {"shapes within a gang", 20,
       [](Load& load, int size) {
         std::vector<Pod> gang = make_gang("mixed", size, 2);
         for (int i = 0; i < size; ++i) gang[i] = shaped(gang[i], i);
         submit(load, gang, "free");
       }},
      {"members that spread", 200, with_rule(&Pod::spread, spread("spread", kZone))},
      {"members that prefer to spread", 200, with_rule(&Pod::spread, spread("airy", kZone, false))},
      {"members that spread and preempt", 20,
       [](Load& load, int size) {
         submit(load, with(make_gang("bold", size, 8), &Pod::spread, spread("bold", kZone)), "busy",
                kHighPriority);
       }},
      {"members in slices that preempt", 32,
       [](Load& load, int size) {
         const Labels slices = {{marks::kSliceSize, "8"}, {marks::kSliceRequiredTopology, kRack}};
         submit(load, make_gang("keen", size, 8, slices), "busy", kHighPriority);
       }},
      {"members that spread over racks and preempt", 100,
       [](Load& load, int size) {
         submit(load, with(make_gang("wide", size, 4), &Pod::spread, spread("wide", kRack)), "busy",
                kHighPriority);
       }},
      {"shapes within a gang that preempts", 20,
       [](Load& load, int size) {
         std::vector<Pod> gang = make_gang("motley", size, 8);
         for (int i = 0; i < size; ++i) gang[i] = shaped(gang[i], i);
         submit(load, gang, "busy", kHighPriority);
       }},
      {"elastic members that preempt", 100,
       [](Load& load, int size) {
         std::vector<Pod> gang = make_gang("greedy", size, 8);
         for (Pod& pod : gang) pod = in_gang(pod, "greedy", 1);
         submit(load, gang, "busy", kHighPriority);
       }},
      {"members of a victim", 500,
       [](Load& load, int size) { add_victim(load, "rigid", size, size); }},
      {"members of an elastic victim", 500,
       [](Load& load, int size) { add_victim(load, "supple", size, 2); }},
      {"members with anti-affinity", 200, with_rule(&Pod::anti_affinity, term("shy", kHost))},
      {"members with GPU-NIC pairs", 100, add_claims}};
}

// These change the jobs that are there, so they come last.
std::vector<Dimension> surroundings() {
  return {{"running pods", 4000, each([](Load& load, int i) {
             load.running.push_back(
                 bound_pod(numbered("side", i), numbered("n", i % load.nodes), 0, 1));
           })},
          {"queues", 100,
           [](Load& load, int size) {
             for (int i = 0; i < size; ++i) {
               load.queues.push_back({.name = numbered("q", i)});
               Pod pod = make_pod(numbered("queued", i), 1);
               pod.queue = numbered("q", i);
               submit(load, {pod}, "free");
             }
             for (Pod& pod : load.waiting) {
               const std::string& job = pod.controller ? pod.controller->name : pod.name;
               if (pod.queue.empty())
                 pod.queue = numbered("q", static_cast<int>(std::hash<std::string>()(job) % size));
             }
           }},
          {"disruption budgets", 100,
           [](Load& load, int size) {
             for (int i = 0; i < size; ++i) {
               const DisruptionBudget budget{LabelSelector{{{"app", numbered("a", i)}}}, 0};
               load.objects.emplace_back(ObjectChange::of(numbered("ml/b", i), budget));
             }
             for (int i = 0; i < std::ssize(load.running); ++i)
               load.running[i] = labelled(load.running[i], "app", numbered("a", i % size));
             for (int i = 0; i < 10; ++i)
               submit(load, make_gang(numbered("blocked", i), 2 + i, 8), "busy", kHighPriority);
           }},
          {"exits", 50, each([](Load& load, int i) {
             load.later.emplace_back(PodDeleted{numbered("low", i * 17)});
           })},
          {"relabelled nodes", 50, each([](Load& load, int i) {
             load.later.emplace_back(labelled(node_of(load, i * 7), "checked", "1"));
           })},
          {"nodes that arrive", 50, each([](Load& load, int i) {
             load.later.emplace_back(node_of(load, load.nodes + i));
           })}};
}

}  // namespace

Load::Load(int count) : nodes(count) {
  Dice dice(1);
  for (int i = 0; i < nodes; ++i) objects.emplace_back(node_of(*this, i));
  for (int i = 0; i < nodes / 2 * 8; ++i) {
    Pod& pod = running.emplace_back(make_pod(numbered("low", i), 1));
    pod.node_name = numbered("n", i / 8);
    pod.created = pod.started = kLoadTime - std::chrono::seconds(dice.roll(0, 86'400));
  }
  submit(*this, make_gang("first", 2, 1), "free");
}

const std::vector<Dimension>& dimensions() {
  static const std::vector<Dimension> all = [] {
    std::vector<Dimension> some = many_jobs();
    for (const auto more : {large_gangs, surroundings})
      std::ranges::move(more(), std::back_inserter(some));
    return some;
  }();
  return all;
}

}  // namespace platoon::test
