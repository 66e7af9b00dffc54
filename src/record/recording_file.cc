#include "record/recording_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "model/text.h"

namespace platoon {

Result<std::unique_ptr<RecordingFile>> RecordingFile::create(const std::string& path) {
  namespace fs = std::filesystem;
  auto file = std::make_unique<RecordingFile>();
  file->path_ = path;
  file->at_ = path;
  std::error_code error;
  if (path == "-") {
    file->descriptor_ = dup(STDOUT_FILENO);
  } else if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    file->descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // Replace the target of a symbolic link, not the link.
    if (const fs::path target = fs::canonical(path, error); !error && fs::is_symlink(path, error))
      file->path_ = target;
    std::string partial = file->path_ + ".partial-XXXXXX";
    file->descriptor_ = mkostemp(partial.data(), O_CLOEXEC);
    file->at_ = file->descriptor_ < 0 ? file->path_ : partial;
  }
  if (file->descriptor_ >= 0)
    file->file_ = gzdopen(file->descriptor_, path.ends_with(".gz") ? "wb" : "wbT");
  if (file->file_ == nullptr) return file->failure();
  return file;
}

RecordingFile::~RecordingFile() {
  if (file_ != nullptr) gzclose(file_);
  if (!is_flushed_ && at_ != path_) unlink(at_.c_str());
}

tl::unexpected<Error> RecordingFile::failure() const {
  const std::string cause = std::strerror(errno);
  return fail(printable(path_) + ": cannot write: " + cause);
}

Result<void> RecordingFile::write(std::string line) {
  line += '\n';
  if (gzfwrite(line.data(), 1, line.size(), file_) != line.size()) return failure();
  return {};
}

Result<void> RecordingFile::flush() {
  if (gzflush(file_, Z_SYNC_FLUSH) != Z_OK) return failure();
  std::error_code error;
  const bool is_first = !is_flushed_;
  is_flushed_ = true;
  return is_first && !std::filesystem::exists(path_, error) ? take_path() : Result<void>();
}

Result<void> RecordingFile::finish() {
  if (gzflush(file_, Z_FINISH) != Z_OK) return failure();
  return take_path();
}

Result<void> RecordingFile::take_path() {
  if (at_ == path_) return {};
  if (fsync(descriptor_) != 0 || rename(at_.c_str(), path_.c_str()) != 0) return failure();
  at_ = path_;
  return {};
}

}  // namespace platoon
