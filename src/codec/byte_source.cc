#include "codec/byte_source.h"

#include <fcntl.h>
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

void append_utf8(std::string& text, uint32_t code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const int trailing = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
  text.push_back(static_cast<char>(0xFF80 >> trailing | code >> 6 * trailing));
  for (int i = trailing - 1; i >= 0; --i)
    text.push_back(static_cast<char>(0x80 | (code >> 6 * i & 0x3F)));
}

}  // namespace

void ByteSource::Closer::operator()(gzFile_s* file) const { gzclose(file); }

Result<ByteSource> ByteSource::open(const std::string& path) {
  const int descriptor =
      path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return fail(std::strerror(errno));
  struct stat status {};
  fstat(descriptor, &status);
  ByteSource source;
  source.file_.reset(gzdopen(descriptor, "rb"));  // It passes other files through.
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
  return piece_ = whole_piece_;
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
  return std::string_view(raw_).substr(0, error_.empty() ? count : 0);
}

std::string_view ByteSource::decode(std::string_view raw) {
  if (encoding_ == Encoding::kUnknown) {
    encoding_ = Encoding::kUtf8;
    const bool is_little = raw.starts_with("\xFF\xFE");
    if (raw.starts_with("\xEF\xBB\xBF")) {
      raw.remove_prefix(3);
    } else if (is_little || raw.starts_with("\xFE\xFF")) {
      encoding_ = is_little ? Encoding::kUtf16Little : Encoding::kUtf16Big;
      raw.remove_prefix(2);
    } else if (raw.size() >= 2 && (raw[0] == 0) != (raw[1] == 0)) {
      encoding_ = raw[1] == 0 ? Encoding::kUtf16Little : Encoding::kUtf16Big;
    }
  }
  if (encoding_ == Encoding::kUtf8) return raw;
  decode_utf16(raw);
  return decoded_;
}

void ByteSource::decode_utf16(std::string_view raw) {
  decoded_.clear();
  const size_t high = encoding_ == Encoding::kUtf16Big ? 0 : 1;
  for (size_t i = 0; i + 1 < raw.size() && error_.empty(); i += 2) {
    const uint32_t unit =
        static_cast<uint8_t>(raw[i + high]) << 8 | static_cast<uint8_t>(raw[i + 1 - high]);
    if (((unit & 0xFC00) == 0xDC00) != (high_surrogate_ != 0)) {
      error_ = "the UTF-16 text is damaged";
    } else if (high_surrogate_ != 0) {
      append_utf8(decoded_, 0x10000 + ((high_surrogate_ & 0x3FF) << 10 | (unit & 0x3FF)));
      high_surrogate_ = 0;
    } else if ((unit & 0xFC00) == 0xD800) {
      high_surrogate_ = unit;
    } else {
      append_utf8(decoded_, unit);
    }
  }
  if (raw.size() % 2 != 0 || (is_last_ && high_surrogate_ != 0)) {
    error_ = "the UTF-16 text is truncated";
  }
}

int ByteSource::line_at(uint64_t offset) const {
  const uint64_t start = read_ - whole_piece_.size();
  const std::string_view before = whole_piece_.substr(0, offset > start ? offset - start : 0);
  return static_cast<int>(1 + lines_before_piece_ + std::ranges::count(before, '\n'));
}

}  // namespace platoon
