#pragma once

// A headless Chromium, driven as a user would through WebDriver. What it cannot do throws.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "harness/process.h"
#include "harness/require.h"

namespace platoon::test {

namespace keys {
inline constexpr const char* kTab = "\uE004";
inline constexpr const char* kEnter = "\uE007";
inline constexpr const char* kEscape = "\uE00C";
inline constexpr const char* kRight = "\uE014";
inline constexpr const char* kDown = "\uE015";
inline constexpr const char* kEnd = "\uE010";
}  // namespace keys

class Browser {
 public:
  // Names what is not installed. Empty if all is there.
  static std::string missing();
  // One for the whole process, started on first use.
  static Browser& shared();

  Browser();
  ~Browser();

  void open(const std::string& url);
  void back();
  // The body of a function, which may return a promise. `arguments[0]` is the argument.
  nlohmann::json run(const std::string& script, const nlohmann::json& argument = nullptr);

  // These wait for an element of that CSS selector.
  void click(const std::string& selector);
  void type(const std::string& selector, const std::string& text);
  void paste(const std::string& selector, const std::string& text);
  // To whatever has the focus.
  void press(const std::vector<std::string>& keys);

  // The text of all elements of that selector, with single spaces, each followed by a bar.
  std::string text(const std::string& selector);
  // Waits until that has `part`.
  testing::AssertionResult shows(const std::string& selector, const std::string& part);
  // Waits until the expression is true.
  testing::AssertionResult finds(const std::string& expression);

  // The exceptions and the breaches of the page's policy since the last call.
  std::vector<std::string> errors();
  // What the page's process has used since it started.
  double cpu_seconds();

 private:
  nlohmann::json call(const std::string& path, const nlohmann::json& body);
  void act_on(const std::string& selector, const std::string& action, const nlohmann::json& body);

  TempDir profile_;
  int port_;
  Process driver_;
  std::unique_ptr<kube::Client> client_;
  std::string session_;
};

// `platoon console` on a free port.
class Console {
 public:
  explicit Console(std::vector<std::string> flags);

  // That of a view, with the token.
  std::string url(const std::string& path = "/") const { return origin + path + "#token=" + token; }
  // Returns its exit status.
  std::optional<int> stop();

  Process process;
  std::string origin;
  int port = 0;
  std::string token;
};

// Fails if the page has logged an error, or if the console does not end well.
class ConsoleTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static Browser& browser() { return Browser::shared(); }
  void start(const std::vector<std::string>& flags, const std::string& path = "/");
  // Of the map, in the middle of the cell that the keyboard has come to, as "red,green,blue".
  static std::string colour_at_cursor();

  TempDir folder;
  std::optional<Console> console;
};

// A Job whose pods have 8 GPUs each. `more` has further fields of their spec.
std::string job_manifest(const std::string& name, int pods, const std::string& more = "");

}  // namespace platoon::test
