#include "kubeclient/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <mutex>

#include <fmt/core.h>

#include "model/text.h"

namespace platoon::kube {
namespace {

constexpr size_t kMostOutput = 4 << 20;

std::mutex killed_mutex;
std::vector<pid_t> killed;

class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) ends_ = {-1, -1};
    fcntl(ends_[0], F_SETFL, O_NONBLOCK);
  }
  ~Pipe() {
    close_end(0);
    close_end(1);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;

  int end(size_t which) const { return ends_[which]; }
  void close_end(size_t which) {
    if (ends_[which] >= 0) close(ends_[which]);
    ends_[which] = -1;
  }
  void drain() {
    std::array<char, 16384> buffer{};
    while (text.size() <= kMostOutput) {
      const ssize_t count = read(ends_[0], buffer.data(), buffer.size());
      if (count == 0) close_end(0);
      if (count <= 0) return;
      text.append(buffer.data(), count);
    }
  }

  // Hands over the lines that are new, and an unfinished one only if it `is_last`.
  void pass_lines(const std::function<void(std::string_view)>& handle, bool is_last) {
    while (passed_ < text.size()) {
      const size_t end = std::min(text.find('\n', passed_), text.size());
      if (end == text.size() && !is_last) return;
      if (end > passed_) handle(std::string_view(text).substr(passed_, end - passed_));
      passed_ = end + 1;
    }
  }

  std::string text;

 private:
  size_t passed_ = 0;
  std::array<int, 2> ends_{};
};

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Returns an errno.
int spawn(Program program, const Pipe& output, const Pipe& errors, pid_t& pid) {
  const std::vector<std::string> own = program.environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    if (std::ranges::none_of(own, [&](const std::string& set) { return set.starts_with(name); })) {
      program.environment.emplace_back(*entry);
    }
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output.end(1), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors.end(1), STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error =
      posix_spawnp(&pid, program.command[0].c_str(), &files, &attributes,
                   pointers_to(program.command).data(), pointers_to(program.environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

bool has_stuck_program() {
  const std::lock_guard lock(killed_mutex);
  std::erase_if(killed, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
  return !killed.empty();
}

Result<std::string> run_program(const Program& program, const std::stop_token& stop) {
  has_stuck_program();  // Reaps the programs that were killed earlier.
  const std::string name = printable(program.command[0]);
  Pipe output;
  Pipe errors;
  pid_t pid = 0;
  if (const int error = spawn(program, output, errors, pid); error != 0) {
    return fail(fmt::format("cannot run {}: {}", name, std::strerror(error)));
  }
  output.close_end(1);
  errors.close_end(1);

  const auto deadline = std::chrono::steady_clock::now() + program.limit;
  int status = 0;
  for (bool has_ended = false; !has_ended;) {
    std::array<pollfd, 2> ends = {{{output.end(0), POLLIN, 0}, {errors.end(0), POLLIN, 0}}};
    poll(ends.data(), ends.size(), output.end(0) < 0 ? 2 : 50);
    has_ended = waitpid(pid, &status, WNOHANG) != 0;
    output.drain();
    errors.drain();
    const bool floods = std::max(output.text.size(), errors.text.size()) > kMostOutput;
    const bool is_over =
        floods || stop.stop_requested() || std::chrono::steady_clock::now() > deadline;
    if (program.on_error_line && !floods)
      errors.pass_lines(program.on_error_line, has_ended || is_over);
    if (!has_ended && is_over) {
      kill(-pid, SIGKILL);
      const std::lock_guard lock(killed_mutex);
      killed.push_back(pid);
      return fail(floods
                      ? name + " prints too much"
                      : fmt::format("{} did not finish within {} ms", name, program.limit.count()));
    }
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return std::move(output.text);
  const std::string said = errors.text + (program.is_secret ? "" : output.text);
  return fail(
      fmt::format("{} failed with status {}: {}", name,
                  WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                  printable(shortened(said.substr(0, said.find_last_not_of('\n') + 1), 300))));
}

}  // namespace platoon::kube
