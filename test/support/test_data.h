#pragma once

// Where tests find files and programs.

#include <optional>
#include <string>
#include <string_view>

namespace platoon::test {

// A path in the checkout.
std::string source_path(std::string_view relative);

// A program of this build.
std::string binary_path(std::string_view name);

// A path below $PLATOON_TEST_DATA, the folder of third-party samples, or nothing if it is unset.
std::optional<std::string> sample_path(std::string_view relative);

inline constexpr std::string_view kNoSamples = "PLATOON_TEST_DATA is not set";

// Throws if the file cannot be read.
std::string read_file(const std::string& path);

// A folder that is removed with all that it holds.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::string& path() const { return path_; }
  // Returns the file's path. `name` may hold folders.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

}  // namespace platoon::test
