#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/dice.h"

namespace platoon::test {

// A small cluster and one gang, in terms that share no code with the allocator.
struct Puzzle {
  struct Device {
    std::string name;
    int pool = 0;   // That of a node, or `nodes` for the network's.
    int reach = 0;  // A bit for each node.
    int kind = 0;   // 0 to 2.
    std::map<std::string, std::vector<int>> attributes;
    int card = 0;
    std::vector<int> draws;  // Of its card's counters.
    int capacity = 0;        // Above 0 if it can be shared.
    int used = 0;            // By a claim that is allocated.
  };
  struct Choice {
    int kinds = 0;  // A bit for each.
    int count = 1;  // 0 for all.
    int amount = 0;
    bool is_admin = false;
  };
  struct Request {
    std::string name;
    std::vector<Choice> choices;
  };
  struct Constraint {
    std::vector<std::string> requests;
    std::string attribute;
    bool must_differ = false;
  };
  struct Claim {
    std::vector<Request> requests;
    std::vector<Constraint> constraints;
  };
  // What a request gets.
  struct Grant {
    int choice = 0;
    std::vector<int> devices;
  };
  using Grants = std::vector<std::vector<Grant>>;  // By claim and request.

  int nodes = 1;
  int pods_per_node = 110;
  std::vector<Device> devices;
  std::vector<Claim> claims;
  std::vector<std::vector<int>> members;  // The claims of each.

  static Puzzle random(Dice& dice, int members);
  // The same puzzle, with all that has an order but alternatives in another.
  Puzzle shuffled(Dice& dice) const;
  nlohmann::json objects() const;

  // By trying everything.
  bool is_solvable() const;
  // Whether these grants are right for members on these nodes.
  bool accepts(const std::vector<int>& seats, const Grants& grants) const;
  // The first alternatives that work, request by request.
  std::vector<int> first_choices(const std::vector<int>& seats) const;
};

}  // namespace platoon::test
