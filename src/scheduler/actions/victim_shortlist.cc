#include "scheduler/actions/victim_shortlist.h"

#include <algorithm>
#include <numeric>

namespace platoon {
namespace {

// A gang's first batch has room for this many times its members, since the bounds are loose.
constexpr int64_t kAmple = 2;

Harm harm_at(Standings::Rank rank, double work) {
  return {.tier = rank.tier,
          .rank_in_tier = rank.priority,
          .priority_rank = rank.priority,
          .work = work};
}

Standings::Rank rank_in(const Harm& harm) { return {harm.tier, harm.rank_in_tier}; }

// What something yields, and what each unit of that costs.
struct Offer {
  double price;
  double amount;
};

double least_cost(std::span<Offer> offers, double wanted) {
  std::ranges::sort(offers, {}, &Offer::price);
  double cost = 0;
  for (auto offer = offers.begin(); offer != offers.end() && wanted > 0; ++offer) {
    cost += offer->price * std::min(offer->amount, wanted);
    wanted -= offer->amount;
  }
  return cost;
}

}  // namespace

VictimShortlist::VictimShortlist(const VictimSearch& search, const VictimTerms& terms,
                                 VictimScreen& screen, const NodeSet& searched)
    : search_(search),
      taker_(search.taker),
      terms_(terms),
      screen_(screen),
      tree_(taker_.attempt().layout().tree()),
      roles_(taker_.roles().size()) {
  find_suspects();
  std::iota(roles_.begin(), roles_.end(), 0);
  std::stable_partition(roles_.begin(), roles_.end(), [&](size_t index) {
    const Role& role = taker_.roles()[index];
    return role.ranking->room(kWholeCluster) < role.size();
  });

  const int level = terms.needs_one_node ? 0 : std::max(terms.required_level, terms.clique_level);
  const auto place_of = [&](const Prospect& one) { return tree_.domain_at(one.node, level); };
  std::vector<Prospect> prospects = find_prospects();
  // Among equals the last in the tree go first.
  std::ranges::sort(prospects, [&](const Prospect& a, const Prospect& b) {
    if (place_of(a) != place_of(b)) return place_of(a) > place_of(b);
    return std::tie(a.bound, b.domain) < std::tie(b.bound, a.domain);
  });
  for (auto first = prospects.begin(); first != prospects.end();) {
    const auto end = std::find_if(first, prospects.end(), [&](const Prospect& one) {
      return place_of(one) != place_of(*first);
    });
    add_place(place_of(*first), {first, end});
    first = end;
  }
  for (Batch& batch : batches_)
    std::erase_if(batch.nodes, [&](NodeId node) { return searched.contains(node); });
  std::erase_if(batches_, [](const Batch& batch) { return batch.nodes.empty(); });
  std::ranges::stable_sort(batches_, {}, &Batch::bound);
}

void VictimShortlist::find_suspects() {
  const Cluster& cluster = taker_.cluster();
  if (terms_.excesses.empty() && !taker_.has_constraints() && screen_.minds_own_victims())
    screen_.limit_own_victims(most_own_gpus());
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    first_suspects_.push_back(suspects_.size());
    if (!cluster.exists(id)) continue;
    cluster.work().add(1 + std::ssize(cluster.state(id).pods()));
    for (const Pod* listed : cluster.state(id).pods()) {
      const TrackedPod& pod = tracked(*listed);
      if (!screen_.lets_through(pod)) continue;
      const std::optional<Ground> usual = screen_.usual_ground(pod, pod.group == nullptr);
      const bool goes_first = screen_.could_go_first(pod);
      if ((!usual && !goes_first) || screen_.is_kept(pod)) continue;
      Standings::Job job{usual.value_or(Ground::kGuest), pod.charged_to, priority_of(pod)};
      if (suspects_.empty() || suspects_.back().job != job) standings_.add(job);
      if (goes_first) job.ground = Ground::kGuest;
      const double work = screen_.lost_work(pod, screen_.gpus_of(pod));
      const bool goes_whole = pod.group != nullptr && pod.group->progress.spare() == 0;
      suspects_.push_back(
          {&pod, job, {}, work, goes_whole ? std::max(work, totals_of(*pod.group).work) : work});
    }
  }
  first_suspects_.push_back(suspects_.size());
  standings_.settle(search_.context.queues, taker_.group().queue);
  for (size_t i = 0; i < suspects_.size(); ++i) {
    const bool is_alike = i > 0 && suspects_[i].job == suspects_[i - 1].job;
    suspects_[i].rank = is_alike ? suspects_[i - 1].rank : standings_.rank_of(suspects_[i].job);
  }
  cluster.work().add(2 * std::ssize(suspects_));
}

std::span<VictimShortlist::Suspect> VictimShortlist::suspects_on(NodeId node) {
  return std::span(suspects_).subspan(first_suspects_[node],
                                      first_suspects_[node + 1] - first_suspects_[node]);
}

VictimShortlist::Totals VictimShortlist::totals_of(const Group& gang) {
  const auto [known, added] = gangs_.try_emplace(&gang);
  for (auto pod = gang.pods.begin(); added && pod != gang.pods.end(); ++pod) {
    if ((*pod)->node == kNoNode) continue;
    const double gpus = screen_.gpus_of(**pod);
    known->second.gpus += gpus;
    known->second.work += screen_.lost_work(**pod, gpus);
  }
  return known->second;
}

// No victim is needless, so each has a pod on one of the taker's nodes.
double VictimShortlist::most_own_gpus() {
  const Cluster& cluster = taker_.cluster();
  const Group& group = taker_.group();
  std::vector<double> by_node;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    double gpus = 0;
    cluster.work().add(std::ssize(cluster.state(id).pods()) / 2);
    for (const Pod* listed : cluster.state(id).pods()) {
      const TrackedPod& pod = tracked(*listed);
      if (pod.charged_to == group.queue && pod.priority < group.priority())
        gpus += pod.group != nullptr ? totals_of(*pod.group).gpus : screen_.gpus_of(pod);
    }
    if (gpus > 0) by_node.push_back(gpus);
  }
  std::ranges::sort(by_node, std::greater());
  const size_t nodes = group.admission.whole.has_subgroups() ? group.ready.size() : taker_.count();
  by_node.resize(std::min(by_node.size(), nodes));
  return std::reduce(by_node.begin(), by_node.end());
}

std::vector<VictimShortlist::Prospect> VictimShortlist::find_prospects() {
  const Cluster& cluster = taker_.cluster();
  std::vector<Prospect> by_node(cluster.id_limit());
  int64_t most_members = 0;
  short_by_ = taker_.count();
  for (const size_t index : roles_) {
    const Role& role = taker_.roles()[index];
    const ShapeEvaluator& evaluator = role.ranking->evaluator();
    int64_t total = role.ranking->room(kWholeCluster);
    int64_t total_unheld = 0;
    for (const NodeId node : evaluator.admitted().nodes()) {
      const int64_t present = role.ranking->room(tree_.domain_of(node));
      const auto [most, most_unheld] = most_room(cluster.state(node), evaluator.needs());
      total_unheld += most_unheld;
      if (most <= present) continue;
      total += most - present;
      Prospect& prospect = by_node[node];
      prospect.gain_of_all += most - present;
      if (prospect.node != kNoNode || suspects_on(node).empty()) continue;
      prospect = {
          node,           tree_.domain_of(node), index,
          most - present, prospect.gain_of_all,  bound_on(node, evaluator.needs(), present + 1)};
    }
    most_members += std::min<int64_t>(total, role.size());
    short_by_ -= std::min<int64_t>(std::max(total, total_unheld), role.size());
    cluster.work().add(8 * std::ssize(evaluator.admitted().nodes()));
  }
  if (terms_.required_level > 0) most_members = std::min(most_members, most_in_one_place(by_node));
  if (!suspects_.empty()) most_members_ = most_members;
  if (most_members < taker_.count()) return {};
  add_helpers(by_node);
  std::erase_if(by_node, [](const Prospect& one) { return one.node == kNoNode; });
  return by_node;
}

int64_t VictimShortlist::most_in_one_place(std::span<const Prospect> by_node) const {
  absl::flat_hash_map<DomainId, int64_t> gains;
  for (NodeId node = 0; node < by_node.size(); ++node) {
    if (taker_.cluster().exists(node))
      gains[tree_.domain_at(node, terms_.required_level)] += by_node[node].gain_of_all;
  }
  gains.erase(kNoDomain);
  int64_t most = 0;
  for (auto [place, members] : gains) {
    for (const Role& role : taker_.roles())
      members += std::min<int64_t>(role.size(), role.ranking->room(place));
    most = std::max(most, members);
  }
  return most;
}

// With all suspects gone, and with the placeholders gone too.
std::pair<int64_t, int64_t> VictimShortlist::most_room(const NodeState& node,
                                                       std::span<const Request> needs) {
  std::pair<int64_t, int64_t> most(kMaxRoom, kMaxRoom);
  for (const Request& need : needs) {
    const auto limit = [&](int64_t& room, __int128_t free) {
      if (free < need.amount * __int128_t{room})
        room = free < need.amount ? 0 : static_cast<int64_t>(free / need.amount);
    };
    __int128_t free = node.free(need.id);
    // Most resources are ample.
    if (free >= need.amount * __int128_t{most.second}) continue;
    for (const Suspect& suspect : suspects_on(node.id())) free += suspect.pod->request(need.id);
    limit(most.first, free);
    limit(most.second, free + node.held(need.id));
  }
  return most;
}

// The least that it costs for each member to have room for so many.
Harm VictimShortlist::bound_on(NodeId node, std::span<const Request> needs, int64_t members) {
  const std::span<Suspect> suspects = suspects_on(node);
  std::ranges::sort(suspects, {}, &Suspect::rank);
  const auto shortage_of = [&](const Request& need) {
    return static_cast<double>(need.amount) * static_cast<double>(members) -
           static_cast<double>(taker_.cluster().state(node).free(need.id));
  };
  std::optional<Standings::Rank> rank;
  for (const Request& need : needs) {
    double shortage = shortage_of(need);
    for (auto suspect = suspects.begin(); suspect != suspects.end() && shortage > 0; ++suspect) {
      shortage -= static_cast<double>(suspect->pod->request(need.id));
      rank = std::max(rank.value_or(suspect->rank), suspect->rank);
    }
  }
  // Something else than resources is in the way, and any pod could be that.
  if (!rank) return {};

  double work = 0;
  absl::InlinedVector<Offer, 16> offers;
  for (const Request& need : needs) {
    if (shortage_of(need) <= 0) continue;
    offers.clear();
    double least = HUGE_VAL;
    for (const Suspect& suspect : suspects) {
      const auto amount = static_cast<double>(suspect.pod->request(need.id));
      if (suspect.rank > *rank || amount == 0) continue;
      offers.push_back({suspect.work / amount, amount});
      least = std::min(least, suspect.least_work);
    }
    work = std::max({work, least_cost({offers.data(), offers.size()}, shortage_of(need)),
                     least / taker_.count()});
  }
  return harm_at(*rank, work);
}

// Some pods help on any node: those that count against a limit, and those whose going gives the
// taker's queue a right against other queues.
void VictimShortlist::add_helpers(std::vector<Prospect>& by_node) {
  const auto is_of_other_queue = [&](const Suspect& one) {
    return !is_of_own_queue(taker_.group(), *one.pod);
  };
  const bool seeks_right =
      !terms_.needs_one_node && std::ranges::any_of(suspects_, is_of_other_queue);
  if (terms_.excesses.empty() && !seeks_right) return;
  for (const Suspect& suspect : suspects_) {
    const auto counts = [&](const VictimTerms::Excess& excess) {
      return suspect.job.queue != nullptr && suspect.job.queue->is_under(excess.queue);
    };
    const bool gives_right =
        seeks_right && by_node[suspect.pod->node].node == kNoNode && suspect.job.queue != nullptr &&
        suspect.job.queue->common_ancestor(*taker_.group().queue)->parent != nullptr;
    if (!gives_right && std::ranges::none_of(terms_.excesses, counts)) continue;
    Prospect& prospect = by_node[suspect.pod->node];
    const Harm bound = harm_at(suspect.rank, suspect.work);
    prospect.bound = prospect.node == kNoNode ? bound : std::min(prospect.bound, bound);
    prospect.node = suspect.pod->node;
    prospect.domain = tree_.domain_of(prospect.node);
  }
}

// `prospects` are those of one domain that the taker could stay in, the best first.
void VictimShortlist::add_place(DomainId place, std::span<const Prospect> prospects) {
  const std::vector<Role>& roles = taker_.roles();
  int64_t lacking = taker_.count();
  for (const Role& role : roles) {
    if (place != kNoDomain) lacking -= std::min<int64_t>(role.size(), role.ranking->room(place));
  }
  int64_t gain = 0;
  for (const Prospect& one : prospects) gain += one.gain_of_all;
  const bool must_stay = place != kNoDomain && terms_.excesses.empty();
  if (must_stay && gain < lacking) return;

  Standings::Rank rank;
  std::vector<Offer> offers;
  int64_t offered = 0;
  for (const Prospect& one : prospects) {
    if (offered >= lacking && rank_in(one.bound) > rank) break;
    if (offered < lacking) rank = rank_in(one.bound);
    offers.push_back({one.bound.work, static_cast<double>(one.gain_of_all)});
    offered += one.gain_of_all;
  }
  const Harm least = harm_at(rank, least_cost(offers, static_cast<double>(lacking)));

  const auto size = static_cast<size_t>(search_.context.state.options.thresholds.shortlist_nodes);
  const size_t first = batches_.size();
  batches_.push_back({least});
  absl::flat_hash_map<size_t, int64_t> gains;  // By role, in the first batch.
  for (const Prospect& one : prospects) {
    const int64_t ample = kAmple * std::min(roles[one.role].size(), taker_.count());
    if (batches_[first].nodes.size() < size || (one.gain > 0 && gains[one.role] < ample)) {
      gains[one.role] += one.gain;
      batches_[first].nodes.push_back(one.node);
      continue;
    }
    if (batches_.size() == first + 1 || batches_.back().nodes.size() == size) {
      Harm bound = one.bound;
      bound.work *= static_cast<double>(std::max<int64_t>(lacking, 1));
      batches_.push_back({std::max(bound, least)});
    }
    batches_.back().nodes.push_back(one.node);
  }
  const bool is_whole = batches_.size() == first + 1 || terms_.needs_one_node;
  if (must_stay && is_whole) return;
  for (const Prospect& one : prospects) partnered_.insert(one.node);
}

std::vector<NodeId> VictimShortlist::take(size_t count) {
  std::vector<NodeId> nodes;
  for (; !empty() && nodes.size() < count; ++next_)
    nodes.insert(nodes.end(), batches_[next_].nodes.begin(), batches_[next_].nodes.end());
  return nodes;
}

Harm VictimShortlist::harm_of(const Preemption& plan) const {
  Harm harm{plan.harm.is_outsized, plan.harm.cuts_guarantee};
  for (const Standings::Job& job : plan.jobs) harm.add_standing(standings_.rank_of(job));
  harm.work = plan.harm.work;
  return harm;
}

bool VictimShortlist::could_beat(const Preemption& plan) const {
  if (empty()) return false;
  Harm harm = harm_of(plan);
  // The same sum may have been rounded otherwise.
  harm.work *= 1 - 1e-9;
  return batches_[next_].bound < harm;
}

}  // namespace platoon
