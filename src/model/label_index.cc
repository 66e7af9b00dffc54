#include "model/label_index.h"

namespace platoon {
namespace {

std::vector<Requirement> only_in(std::vector<Requirement> all) {
  std::erase_if(all, [](const Requirement& r) { return r.op != "In" || r.values.empty(); });
  return all;
}

}  // namespace

std::vector<Requirement> anchors_of(const LabelSelector& selector) {
  std::vector<Requirement> anchors = only_in(selector.requirements);
  for (const auto& [key, value] : selector.labels.entries()) {
    anchors.push_back({std::string(key), "In", {std::string(value)}});
  }
  return anchors;
}

std::vector<Requirement> anchors_of(const NodeSelector& selector) {
  return selector.terms.size() == 1 ? only_in(selector.terms[0].labels)
                                    : std::vector<Requirement>();
}

}  // namespace platoon
