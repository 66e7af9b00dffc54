#pragma once

#include <memory>
#include <string>

#include "model/result.h"

struct gzFile_s;

namespace platoon {

// Writes a recording beside its path, gzipped if that ends in ".gz". The file takes the path at the
// first flush if nothing is there, and otherwise only in finish(), so no failure costs an old file.
// "-", a pipe or a device is written directly.
class RecordingFile {
 public:
  [[nodiscard]] static Result<std::unique_ptr<RecordingFile>> create(const std::string& path);
  RecordingFile() = default;
  RecordingFile(const RecordingFile&) = delete;
  RecordingFile& operator=(const RecordingFile&) = delete;
  // Removes a file that was never flushed.
  ~RecordingFile();

  [[nodiscard]] Result<void> write(std::string line);
  // After this, what was written so far survives if the process is killed.
  [[nodiscard]] Result<void> flush();
  [[nodiscard]] Result<void> finish();

  // Where the flushed part is; empty before the first flush.
  std::string kept_at() const { return is_flushed_ ? at_ : ""; }

 private:
  tl::unexpected<Error> failure() const;
  Result<void> take_path();

  std::string path_;
  std::string at_;
  gzFile_s* file_ = nullptr;
  int descriptor_ = -1;
  bool is_flushed_ = false;
};

}  // namespace platoon
