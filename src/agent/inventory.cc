#include "agent/inventory.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "kubeclient/subprocess.h"
#include "model/gpu_links.h"
#include "model/integer.h"
#include "model/resources.h"

namespace platoon::agent {
namespace {

using Words = std::vector<std::string>;

// A node's annotations may hold 256 KiB in all.
constexpr size_t kLongestPrintout = size_t{64} * 1024;

std::vector<Words> lines_of_words(const std::string& text) {
  std::vector<Words> lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    lines.push_back(absl::StrSplit(absl::AsciiStrToLower(line), absl::ByAnyChar(" \t\r,()[]"),
                                   absl::SkipEmpty()));
    if (lines.back().empty()) lines.pop_back();
  }
  return lines;
}

bool is_pci_address(const std::string& word) {
  return word.size() == 12 && word[4] == ':' && word[7] == ':' && word[10] == '.';
}

class Reader {
 public:
  Reader(const Tools& tools, std::stop_token stop) : tools_(tools), stop_(std::move(stop)) {}

  Result<Inventory> nvidia() const {
    const std::string& tool = tools_.nvidia_smi;
    Result<Inventory> inventory = start(kNvidiaGpu, {tool, "topo", "-m"});
    if (!inventory) return inventory;
    const Result<std::string> uuids =
        run({tool, "--query-gpu=index,uuid,pci.bus_id", "--format=csv,noheader"});
    if (!uuids) return fail(uuids.error());
    for (const Words& words : lines_of_words(*uuids)) {
      if (words.size() >= 2) add(*inventory, words[1], words[0]);
    }
    // Old drivers have neither of these two.
    const Result<std::string> pcie = run({tool, "topo", "-mp"});
    if (pcie && count_gpus(*pcie) == inventory->count) inventory->pcie_topology = *pcie;
    add_slices(run({tool, "-L"}).value_or(""), *inventory);
    return inventory;
  }

  // Its tables name the GPUs by PCI address, in the order of their indexes.
  Result<Inventory> amd() const {
    Result<Inventory> inventory = start(kAmdGpu, {tools_.amd_smi, "topology"});
    if (!inventory) return inventory;
    for (const Words& words : lines_of_words(inventory->topology)) {
      for (const std::string& word : words) {
        if (is_pci_address(word)) add(*inventory, word, std::to_string(inventory->indexes.size()));
      }
    }
    return inventory;
  }

  // "GPU[0] : PCI Bus: 0000:05:00.0"
  Result<Inventory> rocm() const {
    Result<Inventory> inventory = start(kAmdGpu, {tools_.rocm_smi, "--showtopo"});
    if (!inventory) return inventory;
    for (const Words& words : lines_of_words(run({tools_.rocm_smi, "--showbus"}).value_or(""))) {
      if (words.size() > 2 && words[0] == "gpu") add(*inventory, words.back(), words[1]);
    }
    return inventory;
  }

 private:
  Result<std::string> run(Words command) const {
    return kube::run_program({.command = std::move(command), .limit = tools_.limit}, stop_);
  }

  static Result<int> count_gpus(const std::string& printout) {
    if (printout.size() > kLongestPrintout) return fail("it is too long for an annotation");
    return parse_gpu_links(printout).map([](const GpuLinks& links) { return links.count(); });
  }

  Result<Inventory> start(std::string_view resource, const Words& command) const {
    Result<std::string> printout = run(command);
    if (!printout) return fail(printout.error());
    const Result<int> count = count_gpus(*printout);
    if (!count) return fail("cannot read what " + command[0] + " prints: " + count.error().message);
    return Inventory{std::string(resource), *count, *std::move(printout)};
  }

  static void add(Inventory& inventory, const std::string& id, std::string_view index_text) {
    const int64_t index = parse_integer(index_text).value_or(-1);
    if (index >= 0 && index < inventory.count) inventory.indexes.emplace(id, index);
  }

  // "GPU 0: A100 (UUID: GPU-...)", and below it "MIG 1g.5gb Device 0: (UUID: MIG-...)"
  static void add_slices(const std::string& listing, Inventory& inventory) {
    std::optional<int> parent;
    for (const Words& words : lines_of_words(listing)) {
      if (words[0] == "gpu") parent = inventory.index_of(words.back());
      if (words[0] == "mig" && parent) inventory.indexes.emplace(words.back(), *parent);
    }
  }

  const Tools& tools_;
  std::stop_token stop_;
};

}  // namespace

std::optional<int> Inventory::index_of(std::string id) const {
  absl::AsciiStrToLower(&id);
  id = id.substr(0, id.find("::"));
  if (id.starts_with("mig-gpu-")) id = id.substr(4, id.find('/') - 4);
  if (const auto found = indexes.find(id); found != indexes.end()) return found->second;
  // NVIDIA's plugin can be set to use "3", and "3:1" for a slice.
  const int64_t index = parse_integer(id.substr(0, id.find(':'))).value_or(-1);
  if (resource != kNvidiaGpu || index < 0 || index >= count) return std::nullopt;
  return index;
}

Result<Inventory> read_inventory(const Tools& tools, const std::stop_token& stop) {
  // More calls into a hung driver would only pile up.
  if (kube::has_stuck_program()) return fail("an earlier call of the GPU tool still hangs");
  const Reader reader(tools, stop);
  std::string problems;
  for (const auto read : {&Reader::nvidia, &Reader::amd, &Reader::rocm}) {
    Result<Inventory> inventory = (reader.*read)();
    if (inventory) return inventory;
    problems += (problems.empty() ? "" : "; ") + inventory.error().message;
  }
  return fail(problems);
}

}  // namespace platoon::agent
