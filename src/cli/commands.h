#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/output_format.h"
#include "config/config.h"

namespace CLI {
class App;
}

namespace platoon {

inline constexpr int kFailure = 1;
inline constexpr int kBadInput = 2;

struct Invocation {
  const Registry& registry;
  int status = 0;
};

// Each adds a command that runs once the flags are read, and sets the exit status.
void add_run(CLI::App& app, Invocation& invocation);
void add_simulate(CLI::App& app, Invocation& invocation);
void add_jobs(CLI::App& app, Invocation& invocation);
void add_completion(CLI::App& app, Invocation& invocation);
void add_console(CLI::App& app, Invocation& invocation);
void add_explain(CLI::App& app, Invocation& invocation);
void add_queues(CLI::App& app, Invocation& invocation);
void add_usage_command(CLI::App& app, Invocation& invocation);
void add_record(CLI::App& app, Invocation& invocation);
void add_replay(CLI::App& app, Invocation& invocation);
void add_capacity(CLI::App& app, Invocation& invocation);

// Prints what may follow the words. The last of them is the one that is being typed.
int complete_command(const CLI::App& app, std::vector<std::string> words);

void add_config_flag(CLI::App& command, std::string& path);
void add_kubeconfig_flag(CLI::App& command, std::string& path);
// Adds `-o`, which takes `plain_name`, "json" or "yaml".
void add_output_flag(CLI::App& command, const std::string& plain_name, OutputFormat& format);

// These two return the exit status.
int complain(int status, std::string_view message);
int print(std::string_view result);
void warn(const std::vector<std::string>& warnings);

}  // namespace platoon
