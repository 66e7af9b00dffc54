#include "codec/byte_source.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <fmt/core.h>

#include "codec/input_limits.h"

namespace platoon {
namespace {

constexpr unsigned kPieceBytes = 1 << 20;

std::string too_large() {
  return fmt::format("the file is larger than the limit of {} GiB", limits::kFileBytes >> 30);
}

// iconv's name for the encoding of a file that starts with `start`, or null for UTF-8. As in YAML,
// UTF-16 shows in a byte-order mark, or in the zero byte of a first character that is ASCII.
const char* utf16_encoding(std::string_view start) {
  if (start.size() < 2) return nullptr;
  if (start.starts_with("\xFF\xFE") || (start[0] != 0 && start[1] == 0)) return "UTF-16LE";
  if (start.starts_with("\xFE\xFF") || (start[0] == 0 && start[1] != 0)) return "UTF-16BE";
  return nullptr;
}

}  // namespace

void ByteSource::Closer::operator()(gzFile_s* file) const { gzclose(file); }

void ByteSource::Closer::operator()(void* converter) const { iconv_close(converter); }

Result<ByteSource> ByteSource::open(const std::string& path) {
  const int descriptor =
      path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return fail(std::strerror(errno));
  struct stat status {};
  fstat(descriptor, &status);
  ByteSource source;
  source.file_.reset(gzdopen(descriptor, "rb"));  // zlib passes plain files through.
  if (S_ISDIR(status.st_mode)) return fail("is a folder, not a file");
  if (static_cast<uint64_t>(status.st_size) > limits::kFileBytes) return fail(too_large());
  return source;
}

ByteSource::ByteSource(std::string_view text) : text_(text) {}

std::string_view ByteSource::peek() {
  if (!piece_.empty() || is_last_) return piece_;
  lines_before_piece_ += std::ranges::count(whole_piece_, '\n');
  whole_piece_ = {};
  if (read_ > limits::kFileBytes) {
    error_ = too_large();
  } else if (read_ - object_start_ > limits::kObjectBytes) {
    error_ =
        fmt::format("an object is larger than the limit of {} MiB", limits::kObjectBytes >> 20);
  } else {
    whole_piece_ = decode(read_raw());
  }
  is_last_ = is_last_ || !error_.empty();
  read_ += whole_piece_.size();
  piece_ = whole_piece_;
  return piece_;
}

std::string_view ByteSource::read_raw() {
  if (!file_) {
    is_last_ = true;
    return text_;
  }
  raw_.resize(kPieceBytes);
  const int count = gzread(file_.get(), raw_.data(), kPieceBytes);
  is_last_ = count < static_cast<int>(kPieceBytes);
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (code == Z_ERRNO) {
    error_ = std::strerror(errno);
  } else if (code != Z_OK) {
    error_ = code == Z_BUF_ERROR ? "the gzip data is truncated" : "the gzip data is damaged";
  }
  is_cut_ = code == Z_BUF_ERROR;
  return std::string_view(raw_).substr(0, error_.empty() || is_cut_ ? std::max(count, 0) : 0);
}

std::string_view ByteSource::decode(std::string_view raw) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const bool is_first = read_ == 0;
  if (const char* encoding = is_first ? utf16_encoding(raw) : nullptr) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (reinterpret_cast<intptr_t>(converter) == -1) {
      error_ = fmt::format("this system's iconv cannot read {}", encoding);
      return {};
    }
    converter_.reset(converter);
  }
  std::string_view text = converter_ ? convert(raw) : raw;
  if (is_first && text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text;
}

std::string_view ByteSource::convert(std::string_view raw) {
  unconverted_ += raw;
  converted_.resize(unconverted_.size() / 2 * 3);  // Two bytes become at most three.
  char* from = unconverted_.data();
  char* to = converted_.data();
  size_t left = unconverted_.size();
  size_t room = converted_.size();
  if (iconv(converter_.get(), &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ) {
    error_ = "the UTF-16 text is damaged";
    is_cut_ = false;
  } else if (left > 0 && is_last_ && error_.empty()) {
    error_ = "the UTF-16 text is truncated";
  }
  unconverted_.erase(0, unconverted_.size() - left);
  return {converted_.data(), to};
}

int ByteSource::line_at(uint64_t offset) const {
  const uint64_t start = read_ - whole_piece_.size();
  const std::string_view before = whole_piece_.substr(0, offset > start ? offset - start : 0);
  return static_cast<int>(1 + lines_before_piece_ + std::ranges::count(before, '\n'));
}

}  // namespace platoon
