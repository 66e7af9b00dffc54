// Shell completion. The scripts ask the program, in the way that kubectl asks its plugins.

#include <absl/strings/str_split.h>
#include <CLI/CLI.hpp>

#include "cli/inquiry.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr std::string_view kBashScript = R"script(_platoon() {
  local IFS=$'\n' word
  COMPREPLY=()
  for word in $("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); do
    [[ $word == :* ]] || COMPREPLY+=("$(printf %q "$word")")
  done
}
complete -o default -F _platoon platoon
)script";

constexpr std::string_view kZshScript = R"script(#compdef platoon
_platoon() {
  local -a found=(${(f)"$("$words[1]" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -- ${found:#:*} || _files
}
compdef _platoon platoon
)script";

constexpr std::string_view kFishScript =
    R"script(complete -c platoon -a '(platoon __complete (commandline -opc)[2..-1] (commandline -ct | string collect --allow-empty) 2>/dev/null | string match -v ":*")'
)script";

// CLI11 names the type of such an option "TEXT:{a,b}".
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t start = type.find('{');
  if (start == std::string::npos) return {};
  return absl::StrSplit(type.substr(start + 1, type.find('}') - start - 1), ',');
}

std::vector<std::string> job_names(const std::vector<std::string>& words) {
  ClusterFlags flags;
  for (size_t i = 0; i + 2 < words.size(); ++i) {
    if (words[i] == "-n" || words[i] == "--namespace") flags.ns = words[i + 1];
    if (words[i] == "--context") flags.context = words[i + 1];
    if (words[i] == "--kubeconfig") flags.kubeconfig = words[i + 1];
  }
  const auto client = connect(flags);
  if (!client || !(*client)->send({.path = "/version", .timeout = std::chrono::seconds(2)}).ok())
    return {};
  const size_t slash = words.back().find('/');
  if (slash != std::string::npos) flags.ns = words.back().substr(0, slash);
  const auto mirror =
      ClusterMirror::open(**client, flags.ns.empty() ? (*client)->connection().ns : flags.ns);
  std::vector<std::string> names;
  for (const JobRow& job :
       mirror ? jobs_as_told((*mirror)->snapshot(), {}).jobs : std::vector<JobRow>())
    names.push_back(slash == std::string::npos ? job.name.substr(job.name.find('/') + 1)
                                               : job.name);
  return names;
}

std::vector<std::string> candidates(const CLI::App& app, const std::vector<std::string>& words) {
  const CLI::App* command = &app;
  const CLI::Option* awaits_value = nullptr;
  int arguments = 0;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string& word = words[i];
    if (std::exchange(awaits_value, nullptr) != nullptr) continue;
    const auto below =
        command->get_subcommands([&](const CLI::App* one) { return one->check_name(word); });
    if (word.starts_with('-')) {
      const CLI::Option* option = command->get_option_no_throw(word);
      if (option != nullptr && option->get_items_expected_max() > 0) awaits_value = option;
    } else if (below.empty()) {
      ++arguments;
    } else {
      command = below.front();
    }
  }
  if (awaits_value != nullptr) return choices_of(*awaits_value);
  std::vector<std::string> found;
  for (const CLI::Option* option : command->get_options()) {
    if (words.back().starts_with('-')) {
      for (const std::string& name : option->get_lnames()) found.push_back("--" + name);
    } else if (option->get_positional()) {
      std::ranges::move(choices_of(*option), std::back_inserter(found));
    }
  }
  if (words.back().starts_with('-')) return found;
  if (command->get_name() == "explain" && arguments == 0) return job_names(words);
  for (const CLI::App* below : command->get_subcommands(nullptr))
    found.push_back(below->get_name());
  return found;
}

}  // namespace

int complete_command(const CLI::App& app, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  std::string text;
  for (const std::string& candidate : candidates(app, words)) {
    if (candidate.starts_with(words.back())) text += printable(candidate) + '\n';
  }
  // The last line tells kubectl whether to offer files.
  return print(text + (text.empty() ? ":0\n" : ":4\n"));
}

void add_completion(CLI::App& app, Invocation& invocation) {
  const auto shell = std::make_shared<std::string>();
  CLI::App* command = app.add_subcommand("completion", "Print a shell's completion script");
  command->add_option("SHELL", *shell)->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));
  command->callback([shell, &invocation] {
    invocation.status = print(*shell == "bash"  ? kBashScript
                              : *shell == "zsh" ? kZshScript
                                                : kFishScript);
  });
}

}  // namespace platoon
