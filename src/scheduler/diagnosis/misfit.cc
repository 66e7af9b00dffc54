#include "scheduler/diagnosis/misfit.h"
#include "scheduler/queue/quota.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace platoon {
namespace {

// More causes than this make a message that nobody reads.
constexpr size_t kMostCauses = 4;
constexpr int64_t kSurveyWork = 20 * Work::kPerMillisecond;
constexpr size_t kMostRolesPlanned = 16;

// What limits the room for one shape, node by node.
class Survey {
 public:
  // `unseated` are members of that shape without a seat. There is at least one.
  Survey(Layout& layout, std::vector<Member> unseated)
      : layout_(layout),
        unseated_(std::move(unseated)),
        evaluator_(unseated_[0].ranking->evaluator()),
        shortages_(evaluator_.needs().size()) {
    const Ranking& ranking = *unseated_[0].ranking;
    const AdmittedNodes& admitted = evaluator_.admitted();
    by_object_ = admitted.rejections();
    std::vector<NodeId> open(admitted.nodes().begin(), admitted.nodes().end());
    if (!ranking.rules().constraints.empty())
      std::erase_if(open, [&](NodeId id) { return is_barred(id, ranking); });
    add_resources(open, ranking.resources());
    const auto is_open = [&](NodeId id) { return std::ranges::binary_search(open, id); };
    for (const NodeId id : ranking.resources().nodes_with_room(evaluator_)) {
      if (is_open(id)) add_room(layout.cluster().state(id), ranking);
    }
    for (const auto& [id, count] : layout.state().pods.vacating()) {
      if (is_open(id)) add_leavers(layout.cluster().state(id));
    }
    layout.cluster().work().add(std::ssize(open) / 4 +
                                10 * std::ssize(layout.state().pods.vacating()));
  }

  // How many more pods would fit once the terminating ones are gone.
  int64_t room_being_vacated() const { return vacated_; }

  void describe(std::vector<Cause>& causes) const {
    for (size_t i = 0; i < shortages_.size(); ++i) {
      if (shortages_[i].nodes > 0)
        causes.emplace_back(describe(evaluator_.needs()[i], shortages_[i]));
    }
    list(by_pods_, causes);
    list(by_object_, causes);
  }
  void describe_rules_about_pods(std::vector<Cause>& causes) const { list(by_pods_, causes); }

 private:
  struct Shortage {
    int nodes = 0;
    // Over the nodes that the pod may use.
    __int128_t free = 0;
    int64_t largest = 0;
    int with_enough = 0;
  };

  bool is_barred(NodeId id, const Ranking& ranking) {
    const NodeState& node = layout_.cluster().state(id);
    for (const auto& constraint : ranking.rules().constraints) {
      if (!constraint->bars(node)) continue;
      ++by_object_[constraint->rejection(node)];
      return true;
    }
    return false;
  }

  void add_resources(std::span<const NodeId> nodes, ResourceTable& table) {
    for (size_t i = 0; i < shortages_.size(); ++i) {
      const Request& need = evaluator_.needs()[i];
      const ResourceTable::Column& column = table.column(need.id);
      Shortage sum;
      for (const NodeId id : nodes) {
        sum.free += std::max<int64_t>(column.free[id], 0);
        sum.largest = std::max(sum.largest, column.allocatable[id]);
        sum.with_enough += column.free[id] >= need.amount ? 1 : 0;
      }
      if (!need.is_for_claimed_gpus()) sum.nodes = static_cast<int>(nodes.size()) - sum.with_enough;
      shortages_[i] = sum;
    }
  }

  // For a node whose resources may hold some.
  void add_room(const NodeState& node, const Ranking& ranking) {
    Work& work = layout_.cluster().work();
    work.add(5);
    const int by_resources = evaluator_.room_by_resources(node);
    if (by_resources == 0) return;
    // A rule may be slow to answer. The nodes that there is no time for count under no cause.
    if (work.left() <= 0 && !ranking.rules().constraints.empty()) return;
    const int room = ranking.room_now(node.id());
    if (room < by_resources && room < std::ssize(unseated_)) ++by_pods_[rule_on(node.id())];
    for (size_t i = 0; room == by_resources && i < shortages_.size(); ++i) {
      const Request& need = evaluator_.needs()[i];
      if (!need.is_for_claimed_gpus() && node.free(need.id) / need.amount == room)
        ++shortages_[i].nodes;
    }
  }

  void add_leavers(const NodeState& node) {
    int64_t room_later = kMaxRoom;
    for (const Request& need : evaluator_.needs())
      room_later = std::min(room_later, room_without_leavers(node, need));
    vacated_ += std::max<int64_t>(room_later - evaluator_.room_by_resources(node), 0);
  }

  // A rule that only the gang's own members break says so once they are on the node.
  std::string rule_on(NodeId node) {
    const size_t mark = layout_.size();
    size_t seated = 0;
    while (seated < unseated_.size() && layout_.try_seat(unseated_[seated], node)) ++seated;
    std::string words = unseated_[0].ranking->rejection(node);
    layout_.undo_to(mark);
    if (seated == 0) return words;
    constexpr std::string_view kSubject = "node(s) ";
    if (words.starts_with(kSubject)) words.erase(0, kSubject.size());
    return fmt::format("node(s) took only {} such pod{}{}{}", seated, seated == 1 ? "" : "s",
                       words.empty() ? "" : ", and then ", words);
  }

  static int64_t room_without_leavers(const NodeState& node, const Request& need) {
    __int128_t free = node.free(need.id);
    for (const Pod* pod : node.pods()) {
      if (!pod->terminating) continue;
      free += need.id == ResourceId::kPods ? 1 : amount_of(pod->demand.requests, need.name);
    }
    return static_cast<int64_t>(std::clamp<__int128_t>(free / need.amount, 0, kMaxRoom));
  }

  static cause::Shortage describe(const Request& need, const Shortage& shortage) {
    const auto free = static_cast<int64_t>(
        std::min<__int128_t>(shortage.free, std::numeric_limits<int64_t>::max()));
    return {need.name, shortage.nodes, need.amount, free, shortage.largest, shortage.with_enough};
  }

  static void list(const std::map<std::string, int>& counts, std::vector<Cause>& causes) {
    std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
    std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, int>::second);
    int others = 0;
    for (size_t i = 0; i < sorted.size(); ++i) {
      if (i < kMostCauses) {
        causes.emplace_back(cause::FilterRejection{sorted[i].second, sorted[i].first});
      } else {
        others += sorted[i].second;
      }
    }
    if (others > 0) causes.emplace_back(cause::FilterRejection{others});
  }

  Layout& layout_;
  std::vector<Member> unseated_;
  const ShapeEvaluator& evaluator_;
  std::vector<Shortage> shortages_;  // By need.
  std::map<std::string, int> by_pods_;
  std::map<std::string, int> by_object_;
  int64_t vacated_ = 0;
};

void describe_rules(const GangSpec& spec, const Cluster& cluster, std::vector<Cause>& causes) {
  const auto add = [&](const std::string& key, int slice_size) {
    const bool is_listed = std::ranges::any_of(causes, [&](const Cause& one) {
      const auto& rule = std::get<cause::TopologyRule>(one);
      return rule.key == key && rule.slice_size == slice_size;
    });
    if (is_listed) return;
    causes.emplace_back(cause::TopologyRule{key, cluster.level_noun(key), slice_size,
                                            key != kHostname && cluster.nodes_with(key) == 0});
  };
  for (const std::string& key : spec.topology.required) add(key, 0);
  for (const SliceRule& rule : spec.topology.slices) {
    if (rule.required) add(rule.key, rule.size);
  }
  for (const GangSpec& part : spec.children) describe_rules(part, cluster, causes);
}

void describe_excess(const Group& group, const Cluster& cluster, std::vector<Cause>& causes) {
  const std::vector<const Pod*> pods = next_pods(group);
  for (const Request& request : group.ready.back()->evaluator->needs()) {
    if (!cluster.is_gpu(request.id)) continue;
    __int128_t total = 0;
    for (NodeId id = 0; id < cluster.id_limit(); ++id)
      total += cluster.exists(id) ? cluster.state(id).allocatable(request.id) : 0;
    int64_t needed = 0;
    for (const Pod* pod : pods)
      needed += std::min(tracked(*pod).request(request.id), kMostGpusCounted << 20);
    if (needed > total)
      causes.emplace_back(
          cause::LargerThanCluster{request.name, needed, static_cast<int64_t>(total)});
  }
}

size_t seat_greedily(Layout& layout, std::span<const Member> members) {
  size_t seated = 0;
  for (; seated < members.size(); ++seated) {
    Ranking& ranking = *members[seated].ranking;
    ranking.update();
    const DomainId best = ranking.best_node(kWholeCluster);
    if (best == kNoDomain || !layout.try_seat(members[seated], layout.tree()[best].node)) break;
  }
  return seated;
}

// Seats as many as fit. Returns their number, and the rest of the first role that does not fit.
std::pair<int64_t, std::vector<Member>> count_fitting(Attempt& attempt, int wanted,
                                                      bool has_rules) {
  const GangProgress::Pods& essential = attempt.group().progress.essential();
  std::vector<Role> roles =
      roles_of(essential.empty() ? attempt.members() : attempt.among(essential));
  // Those that wait for other members come last.
  std::stable_partition(roles.begin(), roles.end(),
                        [](const Role& role) { return role.bound == role.ranking; });
  if (roles.size() == 1 && !has_rules && !affect_each_other(attempt.members())) {
    return {std::min<int64_t>(roles[0].ranking->room(kWholeCluster), wanted), roles[0].members};
  }
  std::vector<Member> seated;
  std::vector<Member> stuck;
  // Placing all of them anew for each role would be quadratic.
  const bool is_greedy =
      roles.size() > kMostRolesPlanned && !has_rules && !affect_each_other(attempt.members());
  for (const Role& role : roles) {
    // The whole is known not to fit.
    const std::span<const Member> members = role.members;
    const size_t most = std::min(members.size(), wanted - 1 - seated.size());
    const size_t count = is_greedy ? seat_greedily(attempt.layout(), members.first(most))
                                   : attempt.place_prefix(members.first(most), seated);
    std::ranges::copy(members.first(count), std::back_inserter(seated));
    if (stuck.empty()) std::ranges::copy(members.subspan(count), std::back_inserter(stuck));
  }
  stuck.at(0).ranking->update();
  return {seated.size(), stuck};
}

// Only a cohort that is all that keeps the group out is worth a word, or bears on the figures.
void describe_cohort(Attempt& attempt, std::vector<Cause>& causes, std::string& domain) {
  if (attempt.cohorts().empty()) return;
  const bool fits = attempt.place_next();
  attempt.layout().undo_to(0);
  const Cohort* cohort = fits ? nullptr : attempt.cohorts().in_the_way();
  if (cohort == nullptr) return attempt.cohorts().split_all();
  if (cohort->is_by_model()) {
    causes.emplace_back(cause::OneGpuModel{cohort->value});
  } else {
    domain = attempt.layout().cluster().level_noun(cohort->key);
    causes.emplace_back(cause::TopologyRule{cohort->key, domain});
  }
}

}  // namespace

std::vector<Cause> diagnose_misfit(Attempt& attempt) {
  const Group& group = attempt.group();
  const Admission& admission = group.admission;
  const Cluster& cluster = attempt.layout().cluster();
  const DomainTree& tree = attempt.layout().tree();
  std::vector<Cause> rules;
  describe_rules(admission.whole, cluster, rules);
  std::string domain;
  describe_cohort(attempt, rules, domain);

  const int wanted = std::max(admission.missing, 1);
  const auto [fit, stuck] = count_fitting(attempt, wanted, !rules.empty());
  const int64_t unseated = wanted - static_cast<int64_t>(attempt.layout().size());
  const bool is_kept_out_by_rules =
      !rules.empty() && stuck[0].ranking->room(kWholeCluster) >= unseated;

  std::vector<Cause> causes;
  if (admission.missing == 0) {
    causes.emplace_back(cause::ExtrasDoNotFit{static_cast<int>(group.ready.size())});
  } else {
    const int have = admission.minimum - admission.missing;
    cause::PodsFit share{have + static_cast<int>(fit), admission.minimum, have, domain};
    share.is_least = cluster.work().left() <= 0;
    if (!admission.whole.topology.required.empty()) {
      share.domain = cluster.level_noun(
          *std::ranges::max_element(admission.whole.topology.required, {},
                                    [&](const std::string& k) { return tree.level_of(k); }));
    }
    causes.emplace_back(std::move(share));
  }
  causes.insert(causes.end(), rules.begin(), rules.end());
  if (tree.size() == 1) {
    causes.emplace_back(cause::NoNodes());
  } else if (admission.missing > 1) {
    describe_excess(group, cluster, causes);
  }
  for (const Member& member : attempt.members()) {
    const std::string obstacle = member.ranking->rules().obstacle();
    if (obstacle.empty()) continue;
    causes.emplace_back(cause::Obstacle{member.pod->name, obstacle});
    return causes;
  }
  const Work::Limit limit(cluster.work(), Work::kUnbounded, kSurveyWork);
  const Survey survey(attempt.layout(), stuck);
  if (is_kept_out_by_rules) {
    survey.describe_rules_about_pods(causes);
    return causes;
  }
  if (survey.room_being_vacated() > 0 && fit + survey.room_being_vacated() >= wanted)
    causes.emplace_back(cause::BeingVacated());
  survey.describe(causes);
  return causes;
}

}  // namespace platoon
