#include "plugins/interpod/census.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "scheduler/state/cluster.h"

namespace platoon {
namespace {

absl::string_view as_key(std::string_view text) { return {text.data(), text.size()}; }

std::vector<Requirement> anchors_of(const PodQuery& query) {
  std::vector<Requirement> anchors;
  for (const PodAffinityTerm& term : query.terms) {
    if (term.selector) std::ranges::move(anchors_of(*term.selector), std::back_inserter(anchors));
  }
  return anchors;
}

std::optional<std::string_view> value_of(const Pod& pod, const std::string& key) {
  if (!key.empty()) return pod.labels.find(key);
  return pod.controller ? std::optional<std::string_view>(pod.controller->uid) : std::nullopt;
}

// Takes from the term its one requirement that some label not have one value, if it has that.
std::optional<Requirement> take_exception(PodAffinityTerm& term) {
  if (!term.selector) return std::nullopt;
  std::vector<Requirement>& all = term.selector->requirements;
  const auto found = std::ranges::find(all, "NotIn", &Requirement::op);
  if (std::ranges::count(all, "NotIn", &Requirement::op) != 1 || found->values.size() != 1)
    return std::nullopt;
  Requirement exception = std::move(*found);
  all.erase(found);
  return exception;
}

}  // namespace

std::optional<std::string_view> Tally::domain_of(const NodeState& node) const {
  return key_.empty() ? node.node().name : node.node().labels.find(key_);
}

int Tally::count(const NodeState& node) const {
  const auto domain = empty() ? std::nullopt : domain_of(node);
  if (!domain) return 0;
  const auto count_in = [&](const Tally& tally) {
    const auto found = tally.pods_ == 0 ? tally.counts_.end() : tally.counts_.find(as_key(*domain));
    return found == tally.counts_.end() ? 0 : found->second;
  };
  return all_ ? count_in(*all_) - count_in(*except_) : count_in(*this);
}

void Tally::add(const NodeState& node, int sign) {
  const auto domain = domain_of(node);
  if (!domain) return;
  const uint64_t hash = std::hash<std::string_view>()(*domain);
  pods_ += sign;
  seats_ += sign * hash;
  const auto [entry, added] = counts_.try_emplace(as_key(*domain), 0);
  entry->second += sign;
  if (!added && entry->second > 0) return;
  domains_ += sign * hash;
  if (!added) counts_.erase(entry);
}

void Tally::clear() {
  counts_.clear();
  pods_ = 0;
  domains_ = seats_ = 0;
}

std::vector<HeldTerm> terms_of(const Pod& pod) {
  std::vector<HeldTerm> terms;
  for (const auto& term : pod.anti_affinity) {
    HeldTerm held{HeldTerm::Kind::kRepels, term};
    if (const std::optional<Requirement> exception = take_exception(held.term)) {
      held.spared_key = exception->key;
      terms.push_back(held);
      held.spared_value = exception->values.front();
    }
    terms.push_back(std::move(held));
  }
  for (const auto& term : pod.affinity) terms.push_back({HeldTerm::Kind::kAttracts, term});
  for (const auto& [term, weight] : pod.preferred_pods)
    terms.push_back({HeldTerm::Kind::kPrefers, term, weight});
  return terms;
}

bool Census::matches(const PodAffinityTerm& term, const Pod& pod) const {
  if (!term.selector || !term.selector->matches(pod.labels)) return false;
  if (std::ranges::count(term.namespaces, pod.ns) > 0) return true;
  if (!term.namespace_selector) return false;
  const auto known = namespaces_.find(pod.ns);
  if (known != namespaces_.end()) return term.namespace_selector->matches(known->second);
  return term.namespace_selector->matches({{"kubernetes.io/metadata.name", pod.ns}});
}

bool Census::matches(const PodQuery& query, const Pod& pod) const {
  if (query.skips_terminating && pod.terminating) return false;
  if (!query.controller.empty() && value_of(pod, "") != query.controller) return false;
  return std::ranges::all_of(query.terms, [&](const auto& term) { return matches(term, pod); });
}

std::shared_ptr<const Tally> Census::tally(const PodQuery& query, const std::string& key,
                                           const Cluster& cluster) {
  cluster_ = &cluster;
  sweep();
  PodQuery part = query;
  // Otherwise each pod of an exclusive job would count in the tallies of all the others.
  if (const auto exception =
          part.terms.size() == 1 ? take_exception(part.terms[0]) : std::nullopt) {
    std::shared_ptr<const Tally> all = tally(part, key, cluster);
    part.terms[0].selector->requirements.push_back({exception->key, "In", exception->values});
    return difference(query, std::move(all), tally(part, key, cluster));
  }
  std::shared_ptr<Tally>& tally = tallies_[{query, key}];
  if (!tally) {
    tally = std::make_shared<Tally>(query, key);
    tally_index_.add(tally.get(), anchors_of(query));
    recount(*tally);
  }
  return tally;
}

std::shared_ptr<const Tally> Census::difference(const PodQuery& query,
                                                std::shared_ptr<const Tally> all,
                                                std::shared_ptr<const Tally> except) {
  std::shared_ptr<const Tally>& known = differences_[{all.get(), except.get()}];
  if (!known) known = std::make_shared<const Tally>(query, std::move(all), std::move(except));
  return known;
}

std::shared_ptr<const Tally> Census::hostile_among(const std::shared_ptr<const Holders>& holders,
                                                   const Pod& pod) {
  std::shared_ptr<const Tally> all(holders, &holders->tally);
  const std::string& key = holders->held.spared_key;
  const auto value = key.empty() ? std::nullopt : pod.labels.find(key);
  if (!value) return all;
  HeldTerm sparing = holders->held;
  sparing.spared_value = *value;
  const std::shared_ptr<const Holders> friends = open(sparing);
  return difference(holders->tally.query(), std::move(all), {friends, &friends->tally});
}

const std::shared_ptr<Census::Holders>& Census::open(const HeldTerm& held) {
  sweep();
  std::shared_ptr<Holders>& holders = holders_[held];
  if (!holders) {
    holders = std::make_shared<Holders>(Holders{held, {{{held.term}}, held.term.topology_key}});
    if (!held.spared_value) holder_index_.add(&holders, anchors_of(holders->tally.query()));
  }
  return holders;
}

std::vector<std::shared_ptr<Census::Holders>> Census::holders_of(const Pod& pod) {
  if (pod.affinity.empty() && pod.anti_affinity.empty() && pod.preferred_pods.empty()) return {};
  if (have_same_terms(pod, last_holder_)) return last_holders_;
  last_holder_ = pod;
  last_holders_.clear();
  for (const HeldTerm& held : terms_of(pod)) last_holders_.push_back(open(held));
  return last_holders_;
}

std::vector<std::shared_ptr<const Census::Holders>> Census::holders_about(const Pod& pod) const {
  std::vector<std::shared_ptr<const Holders>> found;
  holder_index_.for_each_candidate(pod.labels, [&](const std::shared_ptr<Holders>* holders) {
    if (matches((*holders)->held.term, pod)) found.push_back(*holders);
  });
  std::ranges::sort(found, [](const auto& a, const auto& b) { return a->held < b->held; });
  return found;
}

void Census::count(const Pod& pod, const NodeState& node, int sign) {
  for (auto& [key, by_value] : pods_) {
    const auto value = value_of(pod, key);
    if (!value) continue;
    const auto seats = by_value.try_emplace(as_key(*value)).first;
    if (sign > 0) {
      seats->second[&pod] = &node;
    } else {
      seats->second.erase(&pod);
      if (seats->second.empty()) by_value.erase(seats);
    }
  }
  tally_index_.for_each_candidate(pod.labels, [&](Tally* tally) {
    if (matches(tally->query(), pod)) tally->add(node, sign);
  });
  for (const std::shared_ptr<Holders>& holders : holders_of(pod)) {
    holders->tally.add(node, sign);
    if (cluster_ != nullptr) cluster_->work().add(30);
  }
}

const Census::ByValue& Census::pods_by(const std::string& key) {
  const auto [entry, added] = pods_.try_emplace(key);
  for (NodeId id = 0; added && id < cluster_->id_limit(); ++id) {
    if (!cluster_->exists(id)) continue;
    for (const Pod* pod : cluster_->state(id).pods()) {
      if (const auto value = value_of(*pod, key))
        entry->second[as_key(*value)][pod] = &cluster_->state(id);
    }
  }
  return entry->second;
}

void Census::recount(Tally& tally) {
  const PodQuery& query = tally.query();
  std::vector<Requirement> anchors = anchors_of(query);
  if (!query.controller.empty()) anchors = {{"", "In", {query.controller}}};
  tally.clear();
  for (const PodAffinityTerm& term : query.terms) {
    if (!term.selector) return;
    for (const Requirement& requirement : term.selector->requirements) {
      if (anchors.empty() && requirement.op == "Exists") anchors.push_back(requirement);
    }
  }
  const auto consider = [&](const Pod& pod, const NodeState& node) {
    if (matches(query, pod)) tally.add(node, 1);
  };
  for (NodeId id = 0; anchors.empty() && id < cluster_->id_limit(); ++id) {
    if (!cluster_->exists(id)) continue;
    for (const Pod* pod : cluster_->state(id).pods()) consider(*pod, cluster_->state(id));
  }

  std::set<const Seats*> fewest;
  size_t least = std::numeric_limits<size_t>::max();
  for (const Requirement& anchor : anchors) {
    const ByValue& by_value = pods_by(anchor.key);
    std::set<const Seats*> buckets;
    for (const std::string& value : anchor.values) {
      if (const auto found = by_value.find(value); found != by_value.end())
        buckets.insert(&found->second);
    }
    if (anchor.op == "Exists") {
      for (const auto& [value, seats] : by_value) buckets.insert(&seats);
    }
    size_t pods = 0;
    for (const Seats* seats : buckets) pods += seats->size();
    if (pods >= least) continue;
    least = pods;
    fewest = std::move(buckets);
  }
  for (const Seats* seats : fewest) {
    for (const auto& [pod, node] : *seats) consider(*pod, *node);
  }
}

void Census::sweep() {
  if (tallies_.size() + holders_.size() < sweep_at_) return;
  std::erase_if(differences_, [](const auto& entry) { return entry.second.use_count() == 1; });
  std::erase_if(tallies_, [&](const auto& entry) {
    if (entry.second.use_count() > 1) return false;
    tally_index_.remove(entry.second.get(), anchors_of(entry.second->query()));
    return true;
  });
  std::erase_if(holders_, [&](const auto& entry) {
    if (entry.second.use_count() > 1 || !entry.second->tally.empty()) return false;
    holder_index_.remove(&entry.second, anchors_of(entry.second->tally.query()));
    return true;
  });
  std::set<std::string> keys = {""};
  for (const auto& [query, tally] : tallies_) {
    for (const PodAffinityTerm& term : tally->query().terms) {
      const LabelSelector selector = term.selector.value_or(LabelSelector());
      for (const auto& [key, value] : selector.labels.entries()) keys.emplace(key);
      for (const Requirement& requirement : selector.requirements) keys.insert(requirement.key);
    }
  }
  std::erase_if(pods_, [&](const auto& entry) { return !keys.contains(entry.first); });
  sweep_at_ = 2 * (tallies_.size() + holders_.size()) + 16;
}

// Only the holders count. The other tallies are made on demand, also within a transaction, and
// outlive it.
uint64_t Census::checksum() const {
  uint64_t sum = 0;
  for (const auto& [held, holders] : holders_) {
    for (const auto& [domain, pods] : holders->tally.counts_)
      sum += absl::HashOf(held.kind, held.term.topology_key, held.weight, domain, pods);
  }
  return sum;
}

std::string Census::audit(const Cluster& cluster) const {
  absl::flat_hash_map<const Tally*, absl::flat_hash_map<std::string, int>> counts;
  std::map<std::string, ByValue> pods;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (!cluster.exists(id)) continue;
    const NodeState& node = cluster.state(id);
    const auto add = [&](const Tally& tally) {
      if (const auto domain = tally.domain_of(node)) ++counts[&tally][as_key(*domain)];
    };
    for (const Pod* pod : node.pods()) {
      tally_index_.for_each_candidate(pod->labels, [&](const Tally* tally) {
        if (matches(tally->query(), *pod)) add(*tally);
      });
      for (const HeldTerm& held : terms_of(*pod)) {
        const auto holders = holders_.find(held);
        if (holders == holders_.end())
          return "an affinity term of " + pod->key() + " is not counted";
        add(holders->second->tally);
      }
      for (const auto& [key, by_value] : pods_) {
        if (const auto value = value_of(*pod, key)) pods[key][as_key(*value)][pod] = &node;
      }
    }
  }
  for (const auto& [key, tally] : tallies_) {
    if (tally->counts_ != counts[tally.get()])
      return "the pods that a selector matches are miscounted by '" + tally->key() + "'";
  }
  for (const auto& [held, holders] : holders_) {
    if (holders->tally.counts_ != counts[&holders->tally])
      return "the pods that have an affinity term are miscounted by '" + held.term.topology_key +
             "'";
  }
  for (const auto& [key, by_value] : pods_) {
    if (by_value != pods[key]) return "the index of pods by the label '" + key + "' is wrong";
  }
  return "";
}

void Census::count_node(const Node& node, int sign) {
  const auto hostname = node.labels.find(kHostname);
  if (!hostname) return;
  const auto entry = hostnames_.try_emplace(as_key(*hostname), 0).first;
  if (std::max(entry->second, entry->second + sign) > 1) shared_hostnames_ += sign;
  entry->second += sign;
  if (entry->second == 0) hostnames_.erase(entry);
}

bool Census::observe(const ObjectChange& change) {
  if (!change.is<Namespace>()) return false;
  if (const auto now = change.as<Namespace>()) {
    Labels labels = now->labels.with("kubernetes.io/metadata.name", change.key);
    if (namespaces_[change.key] == labels) return false;
    namespaces_[change.key] = std::move(labels);
  } else {
    namespaces_.erase(change.key);
  }
  const auto selects = [](const PodAffinityTerm& term) {
    return term.namespace_selector && !term.namespace_selector->empty();
  };
  for (const auto& [key, tally] : tallies_) {
    if (std::ranges::any_of(tally->query().terms, selects)) recount(*tally);
  }
  return true;
}

}  // namespace platoon
