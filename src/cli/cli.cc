#include "cli/cli.h"

#include <CLI/CLI.hpp>
#include <cstring>
#include <iostream>

#include "cli/commands.h"
#include "model/text.h"

namespace platoon {
namespace {

int check_config_command(const std::string& path, const Registry& registry) {
  if (path.empty()) return complain(kBadInput, "the file's name is empty");
  const Result<Config> config = load_config(path, registry);
  if (!config) return complain(kBadInput, config.error().message);
  warn(config->warnings);
  std::string names;
  for (const Profile& profile : config->scheduler.profiles) {
    names += (names.empty() ? "" : ", ") + printable(profile.scheduler_name);
  }
  return print(printable(path) + " is valid. Profiles: " + names + '\n');
}

void add_config(CLI::App& app, Invocation& invocation) {
  CLI::App* config = app.add_subcommand("config", "Print or check a configuration");
  config->require_subcommand(1);
  config->add_subcommand("default", "Print the default configuration")->callback([&] {
    invocation.status = print(default_config_text());
  });
  const auto path = std::make_shared<std::string>();
  CLI::App* check = config->add_subcommand("check", "Validate a configuration");
  check->add_option("FILE", *path)->required();
  check->callback([path, &invocation] {
    invocation.status = check_config_command(*path, invocation.registry);
  });
}

}  // namespace

void add_config_flag(CLI::App& command, std::string& path) {
  command.add_option("--config", path, "A KubeSchedulerConfiguration")->type_name("FILE");
}

void add_kubeconfig_flag(CLI::App& command, std::string& path) {
  command
      .add_option("--kubeconfig", path,
                  "Default: $KUBECONFIG, ~/.kube/config, or the pod's service account")
      ->type_name("FILE");
}

void add_output_flag(CLI::App& command, const std::string& plain_name, OutputFormat& format) {
  const auto choose = [&format](const std::string& name) { format = output_format(name); };
  command.add_option_function<std::string>("-o,--output", choose)
      ->check(CLI::IsMember(std::vector<std::string>{plain_name, "json", "yaml"}));
}

int complain(int status, std::string_view message) {
  std::cerr << "platoon: " << message << '\n';
  return status;
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) std::cerr << "warning: " << warning << '\n';
}

int print(std::string_view result) {
  if (std::cout << result << std::flush) return 0;
  return complain(kFailure, std::string("cannot write the output: ") + std::strerror(errno));
}

int cli_main(int argc, char** argv, const Registry& registry) {
  CLI::App app("A Kubernetes scheduler for GPU jobs.", "platoon");
  app.set_version_flag("--version", "platoon " PLATOON_VERSION);
  app.require_subcommand(0, 1);
  Invocation invocation{registry};
  for (const auto add :
       {add_run, add_simulate, add_jobs, add_explain, add_queues, add_usage_command, add_console,
        add_record, add_replay, add_capacity, add_config, add_completion})
    add(app, invocation);
  if (argc > 0 && std::string_view(argv[0]).ends_with("kubectl_complete-platoon"))
    return complete_command(app, {argv + 1, argv + argc});
  if (argc > 1 && std::string_view(argv[1]) == "__complete")
    return complete_command(app, {argv + 2, argv + argc});
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  if (!app.get_subcommands().empty()) return invocation.status;
  std::cerr << app.help();
  return kBadInput;
}

}  // namespace platoon
