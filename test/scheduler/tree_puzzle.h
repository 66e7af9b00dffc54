#pragma once

// A random gang tree on a small cluster, and what trying everything says of it.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/gang_spec.h"

namespace platoon::test {

struct TreePuzzle {
  using Set = unsigned;              // Bit i stands for pods[i].
  using Nodes = std::vector<int>;    // For each pod a host, or kNowhere.
  using Spans = std::array<int, 3>;  // Blocks, racks and nodes.
  static constexpr int kNowhere = -1;

  struct Host {
    int block;
    int rack;  // kNowhere if it lacks the label.
    int pool;
    int model;
    int gpus;  // Free of other jobs.
    int cpus;
  };

  struct Kind {
    int gpus;
    int cpus;
    int pool;               // kNowhere for any.
    bool is_apart = false;  // No two such pods share a value of the rack label.

    bool operator==(const Kind&) const = default;
  };

  struct Member {
    Kind kind;
    int host = kNowhere;  // Set if it has started.
    bool is_gated = false;
  };

  // A GangSpec, with sets for its pods.
  struct Branch {
    Set pods = 0;
    int min_pods = 0;
    std::optional<int> min_children;
    bool is_topology_only = false;
    TopologySpec topology;
    std::vector<Branch> children;
  };

  explicit TreePuzzle(int seed);

  Set started() const;
  // Whether the gang may start just these pods: it then has its minimum, and so has each subgroup
  // that they belong to.
  bool may_start(Set some) const;
  // Whether these pods, on these hosts, keep the rules about room and topology.
  bool is_valid(Set some, const Nodes& nodes) const;
  bool splits_a_role(Set some, const Nodes& nodes) const;
  Spans spans(const Nodes& nodes) const;

  bool has_layout(bool may_split_roles) const;
  // Of the layouts of just these pods.
  std::optional<Spans> tightest(Set some, bool may_split_roles) const;
  std::string describe() const;

  std::vector<Host> hosts;
  std::vector<Member> pods;  // By rank.
  Set leaders = 0;
  std::optional<int> gpu_limit;  // Of its queue.
  Branch root;
};

}  // namespace platoon::test
