#include "scheduler/diagnosis/misfit.h"
#include "scheduler/queue/quota.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace platoon {
namespace {

// More causes than this make a message that nobody reads.
constexpr size_t kMostCauses = 4;

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// What limits the room for one shape, node by node.
class Survey {
 public:
  Survey(const Cluster& cluster, const Ranking& ranking)
      : evaluator_(ranking.evaluator()), shortages_(evaluator_.needs().size()) {
    for (NodeId id = 0; id < cluster.id_limit(); ++id) {
      if (cluster.exists(id)) add(cluster.state(id), ranking);
    }
  }

  // How many more pods would fit once the terminating ones are gone.
  int64_t room_being_vacated() const { return vacated_; }

  void describe(std::vector<std::string>& sentences) const {
    for (size_t i = 0; i < shortages_.size(); ++i) {
      if (shortages_[i].nodes > 0)
        sentences.push_back(describe(evaluator_.needs()[i], shortages_[i]));
    }
    list(by_pods_, sentences);
    list(by_object_, sentences);
  }

 private:
  struct Shortage {
    int nodes = 0;
    // Over the nodes that the pod may use.
    __int128_t free = 0;
    int64_t largest = 0;
    int with_enough = 0;
  };

  void add(const NodeState& node, const Ranking& ranking) {
    if (evaluator_.room_by_object(node) == 0) {
      ++by_object_[evaluator_.rejection(node, DependsOn::kNodeObject)];
      return;
    }
    const int by_resources = evaluator_.room_by_resources(node);
    const int room = ranking.room_now(node.id());
    if (room < by_resources) {
      ++by_pods_[room == 0 ? ranking.rejection(node.id())
                           : "node(s) take only " + counted(room, "such pod")];
    }
    int64_t room_later = kMaxRoom;
    for (size_t i = 0; i < shortages_.size(); ++i) {
      const Request& need = evaluator_.needs()[i];
      const int64_t free = std::max<int64_t>(node.free(need.id), 0);
      Shortage& shortage = shortages_[i];
      shortage.nodes +=
          !need.is_for_claimed_gpus() && room == by_resources && free / need.amount == room ? 1 : 0;
      shortage.free += free;
      shortage.largest = std::max(shortage.largest, node.allocatable(need.id));
      shortage.with_enough += free >= need.amount ? 1 : 0;
      room_later = std::min(room_later, room_without_leavers(node, need));
    }
    vacated_ += std::max<int64_t>(room_later - by_resources, 0);
  }

  static int64_t room_without_leavers(const NodeState& node, const Request& need) {
    __int128_t free = node.free(need.id);
    for (const Pod* pod : node.pods()) {
      if (!pod->terminating) continue;
      free += need.id == ResourceId::kPods ? 1 : amount_of(pod->demand.requests, need.name);
    }
    return static_cast<int64_t>(std::clamp<__int128_t>(free / need.amount, 0, kMaxRoom));
  }

  static std::string describe(const Request& need, const Shortage& shortage) {
    if (need.id == ResourceId::kPods) {
      return fmt::format("Too many pods on {} node(s)", shortage.nodes);
    }
    const std::string amount = format_amount(need.name, need.amount);
    const std::string start = fmt::format("Insufficient {} on {} node(s): a pod needs {}",
                                          need.name, shortage.nodes, amount);
    if (shortage.largest < need.amount) {
      return fmt::format("{}, and the largest node has {}", start,
                         format_amount(need.name, shortage.largest));
    }
    if (shortage.free == 0) return start + ", and none is free";
    const auto free = static_cast<int64_t>(
        std::min<__int128_t>(shortage.free, std::numeric_limits<int64_t>::max()));
    const std::string total = format_amount(need.name, free);
    const std::string are_free = total + (total == "1" ? " is free" : " are free");
    if (free / need.amount <= shortage.with_enough) return start + ", and " + are_free;
    if (shortage.with_enough > 1) {
      return fmt::format("{}; {}, and {} nodes have {}", start, are_free, shortage.with_enough,
                         amount);
    }
    return fmt::format("{}; {}, but {} node has {}", start, are_free,
                       shortage.with_enough == 0 ? "no" : "only 1", amount);
  }

  static void list(const std::map<std::string, int>& counts, std::vector<std::string>& sentences) {
    std::vector<std::pair<std::string, int>> causes(counts.begin(), counts.end());
    std::ranges::stable_sort(causes, std::greater(), &std::pair<std::string, int>::second);
    int others = 0;
    for (size_t i = 0; i < causes.size(); ++i) {
      if (i < kMostCauses) {
        sentences.push_back(fmt::format("{} {}", causes[i].second, causes[i].first));
      } else {
        others += causes[i].second;
      }
    }
    if (others > 0) sentences.push_back(fmt::format("{} node(s) had other causes", others));
  }

  const ShapeEvaluator& evaluator_;
  std::vector<Shortage> shortages_;  // By need.
  std::map<std::string, int> by_pods_;
  std::map<std::string, int> by_object_;
  int64_t vacated_ = 0;
};

void describe_rules(const GangSpec& spec, const Cluster& cluster,
                    std::vector<std::string>& sentences) {
  const auto add = [&](const std::string& key, const std::string& who) {
    std::string sentence =
        fmt::format("{} must share one {} ({})", who, cluster.level_noun(key), key);
    if (key != "kubernetes.io/hostname" && cluster.nodes_with(key) == 0) {
      sentence += ", and no node has that label";
    }
    if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(std::move(sentence));
  };
  for (const std::string& key : spec.topology.required) add(key, "The pods");
  for (const SliceRule& rule : spec.topology.slices) {
    if (rule.required) add(rule.key, fmt::format("Each {} ranks", rule.size));
  }
  for (const GangSpec& child : spec.children) describe_rules(child, cluster, sentences);
}

void describe_excess(const Group& group, const Cluster& cluster,
                     std::vector<std::string>& sentences) {
  const Quota need = next_need(group);
  for (const Request& request : group.ready.back()->evaluator->needs()) {
    if (!cluster.is_gpu(request.id)) continue;
    __int128_t total = 0;
    for (NodeId id = 0; id < cluster.id_limit(); ++id)
      total += cluster.exists(id) ? cluster.state(id).allocatable(request.id) : 0;
    if (amount_in(need, request.name) <= total) continue;
    sentences.push_back(fmt::format("The gang needs {} {}, and the whole cluster has {}",
                                    amount_in(need, request.name), request.name, total));
  }
}

// Seats as many as fit, and returns their number with the ranking of the first that does not.
std::pair<int64_t, Ranking*> count_fitting(Attempt& attempt, int wanted, bool has_rules) {
  std::vector<Role> roles = roles_of(attempt.members());
  // Those that wait for other members come last.
  std::stable_partition(roles.begin(), roles.end(),
                        [](const Role& role) { return role.bound == role.ranking; });
  if (roles.size() == 1 && !has_rules && !affect_each_other(attempt.members())) {
    return {std::min<int64_t>(roles[0].ranking->room(kWholeCluster), wanted), roles[0].ranking};
  }
  std::vector<Member> seated;
  Ranking* stuck = nullptr;
  for (const Role& role : roles) {
    // The whole is known not to fit.
    const size_t most = std::min(role.members.size(), wanted - 1 - seated.size());
    const size_t count = attempt.place_prefix(std::span(role.members).first(most), seated);
    std::ranges::copy(std::span(role.members).first(count), std::back_inserter(seated));
    if (stuck == nullptr && count < role.members.size()) stuck = role.ranking;
  }
  if (stuck == nullptr) stuck = roles.back().ranking;
  stuck->update();
  return {seated.size(), stuck};
}

}  // namespace

std::string explain_misfit(Attempt& attempt) {
  const Group& group = attempt.group();
  const Admission& admission = group.admission;
  const Cluster& cluster = attempt.layout().cluster();
  const DomainTree& tree = attempt.layout().tree();
  std::vector<std::string> rules;
  describe_rules(admission.whole, cluster, rules);

  const int wanted = std::max(admission.missing, 1);
  const auto [fit, stuck] = count_fitting(attempt, wanted, !rules.empty());
  const int64_t unseated = wanted - static_cast<int64_t>(attempt.layout().size());
  const bool is_kept_out_by_rules = !rules.empty() && stuck->room(kWholeCluster) >= unseated;

  std::vector<std::string> sentences;
  const int64_t have = admission.minimum - admission.missing;
  if (admission.missing == 0) {
    sentences.push_back(fmt::format("The gang is running, and its {} not fit",
                                    group.ready.size() == 1
                                        ? "extra pod does"
                                        : fmt::format("{} extra pods do", group.ready.size())));
  } else {
    const std::string share = fmt::format("{} of {}", have + fit, admission.minimum);
    sentences.push_back(share + (have + fit == 1 ? " pods fits" : " pods fit"));
    if (have > 0) sentences.back() += fmt::format(", with the {} already placed", have);
    if (!admission.whole.topology.required.empty() && have == 0) {
      const std::string& key =
          *std::ranges::max_element(admission.whole.topology.required, {},
                                    [&](const std::string& k) { return tree.level_of(k); });
      sentences.back() += fmt::format(": best {} fits {}", cluster.level_noun(key), share);
    }
  }
  if (group.hit_search_limit) sentences.back() += "; search limit reached";
  sentences.insert(sentences.end(), rules.begin(), rules.end());
  if (tree.size() == 1) {
    sentences.emplace_back("There are no nodes");
  } else if (admission.missing > 1) {
    describe_excess(group, cluster, sentences);
  }
  for (const Member& member : attempt.members()) {
    const std::string obstacle = member.ranking->rules().obstacle();
    if (obstacle.empty()) continue;
    return fmt::format("{}. {}: {}", fmt::join(sentences, ". "), member.pod->name, obstacle);
  }
  if (!is_kept_out_by_rules) {
    const Survey survey(cluster, *stuck);
    if (fit + survey.room_being_vacated() >= wanted) {
      sentences.emplace_back("Room is being vacated by terminating pods");
    }
    survey.describe(sentences);
  }
  return fmt::format("{}", fmt::join(sentences, ". "));
}

std::string describe_locality(Attempt& attempt) {
  const Layout& layout = attempt.layout();
  const DomainTree& tree = layout.tree();
  std::vector<Seat> seats;
  for (const Anchor& anchor : attempt.anchors()) {
    seats.push_back({anchor.pod, &layout.cluster().state(anchor.node)});
  }
  for (const Assignment& seat : layout.seats()) {
    seats.push_back({seat.member.pod, &layout.cluster().state(seat.node)});
  }

  std::string text;
  if (attempt.group().membership) {
    LevelSet labelled = ~LevelSet{0};
    for (const Seat& seat : seats) {
      const DomainId node = tree.domain_of(seat.node->id());
      if (node != kNoDomain) labelled &= tree[node].labelled;
    }
    for (int level = 1; level <= tree.node_level(); ++level) {
      if ((labelled & level_bit(level)) == 0) continue;
      if (!text.empty()) text += ", ";
      text += counted(layout.footprint().spans()[level],
                      layout.cluster().level_noun(tree.key_of(level)));
    }
  }
  const NetworkPlugin* network = attempt.group().profile->network;
  const std::string links = network == nullptr ? "" : network->describe_links(seats);
  return text.empty() || links.empty() ? text + links : text + "; " + links;
}

}  // namespace platoon
