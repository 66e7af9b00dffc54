#include "support/test_data.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace platoon::test {

namespace fs = std::filesystem;

std::string source_path(std::string_view relative) {
  return fs::path(PLATOON_SOURCE_DIR) / relative;
}

std::string binary_path(std::string_view name) { return fs::path(PLATOON_BIN_DIR) / name; }

std::optional<std::string> sample_path(std::string_view relative) {
  const char* folder = std::getenv("PLATOON_TEST_DATA");
  if (folder == nullptr || *folder == '\0') return std::nullopt;
  return fs::path(folder) / relative;
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

TempDir::TempDir() : path_(fs::temp_directory_path() / "platoon-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view content) const {
  const fs::path file = fs::path(path_) / name;
  fs::create_directories(file.parent_path());
  std::ofstream out(file, std::ios::binary);
  if (!(out << content).flush()) throw std::runtime_error("cannot write " + file.string());
  return file;
}

}  // namespace platoon::test
