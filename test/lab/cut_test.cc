// A recording that ends anywhere loses only its last, partial line.
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <sstream>

#include "record/recording_file.h"
#include "snapshot/recording.h"
#include "support/matchers.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

// Of recording-v1.jsonl, whose snapshot has three objects and ends on line 5.
constexpr size_t kLines = 10;
constexpr size_t kLinesBeforeEvents = 5;

std::string sample_recording() { return read_file(source_path("test/lab/recording-v1.jsonl")); }

// As `platoon record` writes it, or without flushes as gzip would.
std::string written(const std::string& text, const std::string& name, bool flushes) {
  const TempDir folder;
  const std::string path = folder.path() + '/' + name;
  const auto file = RecordingFile::create(path).value();
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);)
    EXPECT_TRUE(file->write(line) && (!flushes || file->flush()));
  EXPECT_TRUE(file->finish());
  return read_file(path);
}

// All the text that the bytes hold.
std::string unzipped(std::string bytes) {
  if (!bytes.starts_with('\x1f')) return bytes;
  std::string text(bytes.size() * 100 + 10'000, '\0');
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(text.data());
  stream.avail_out = static_cast<uInt>(text.size());
  inflateInit2(&stream, MAX_WBITS + 16);
  inflate(&stream, Z_SYNC_FLUSH);
  inflateEnd(&stream);
  return text.substr(0, stream.total_out);
}

// A line is whole without its line break too.
size_t whole_lines(const std::string& part, const std::string& all) {
  return static_cast<size_t>(std::ranges::count(all.substr(0, part.size() + 1), '\n'));
}

Result<Recording> through_a_pipe(const std::string& bytes) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  EXPECT_EQ(write(ends[1], bytes.data(), bytes.size()), std::ssize(bytes));
  close(ends[1]);
  Result<Recording> recording = load_recording({fmt::format("/dev/fd/{}", ends[0])});
  close(ends[0]);
  return recording;
}

void expect_lines(const Result<Recording>& cut, size_t lines) {
  ASSERT_EQ(cut.has_value(), lines > 0) << (cut ? "" : cut.error().message);
  if (lines == 0) return;
  const Snapshot& start = cut->start;
  EXPECT_EQ(start.nodes.size() + start.pods.size() + start.objects.size(),
            std::min<size_t>(lines - 1, 3));
  EXPECT_EQ(cut->events.size(),
            std::clamp(lines, kLinesBeforeEvents, kLines - 1) - kLinesBeforeEvents);
  if (lines == kLines) {
    EXPECT_THAT(start.warnings, IsEmpty());
  } else {
    EXPECT_THAT(start.warnings,
                Contains(HasSubstr(lines < kLinesBeforeEvents ? "within its snapshot"
                                                              : "read to its last whole event")));
  }
}

TEST(CutRecording, KeepsEveryWholeLineAtEveryOffset) {
  const TempDir folder;
  const std::string text = sample_recording();
  for (const std::string& bytes : {written(text, "r.jsonl", true), written(text, "r.gz", true),
                                   written(text, "r.gz", false)}) {
    for (size_t size = 0; size <= bytes.size() && !HasFailure(); ++size) {
      SCOPED_TRACE(fmt::format("{} of {} bytes", size, bytes.size()));
      const std::string part = bytes.substr(0, size);
      const size_t lines = whole_lines(unzipped(part), text);
      expect_lines(load_recording({folder.write("cut", part)}), lines);
      expect_lines(through_a_pipe(part), lines);
    }
  }
}

TEST(CutRecording, KeepsThemAlsoIfItIsReadInSeveralPieces) {
  std::string text = sample_recording();
  text.resize(text.find(R"({"platoon":"changed")"));
  for (int i = 0; i < 3000; ++i) {
    text += fmt::format(R"({{"platoon":"deleted","time":"2025-03-01T12:20:00Z","pad":"{:0>700}",)"
                        R"("object":{{"kind":"Node","metadata":{{"name":"n{}"}}}}}})"
                        "\n",
                        i * 7919, i);
  }
  const TempDir folder;
  const std::string bytes = written(text, "r.gz", false);
  for (const size_t size : {bytes.size() / 2, bytes.size() - 100}) {
    const std::string part = bytes.substr(0, size);
    EXPECT_EQ(load_recording({folder.write("cut", part)}).value().events.size(),
              whole_lines(unzipped(part), text) - kLinesBeforeEvents);
  }
}

TEST(CutRecording, ZerosThatACrashLeavesAtTheEndAreAPartialLine) {
  const std::string text = sample_recording();
  const std::string part = text.substr(0, text.rfind(R"("end")"));
  expect_lines(through_a_pipe(part + std::string(500, '\0')), kLines - 1);
}

TEST(CutRecording, DamageIsStillAnErrorAndSoIsACutManifest) {
  std::string bytes = written(sample_recording(), "r.gz", false);
  bytes[bytes.size() - 6] ^= 1;
  EXPECT_THAT(through_a_pipe(bytes).error().message, HasSubstr("the gzip data is damaged"));
  for (const char* manifest : {"kind: Namespace\nmetadata: {name: a}\n",
                               R"({"kind": "Namespace", "metadata": {"name": "a"}})"}) {
    bytes = written(manifest, "r.gz", false);
    for (size_t size = 2; size < bytes.size(); ++size) {
      const Result<Recording> cut = through_a_pipe(bytes.substr(0, size));
      ASSERT_FALSE(cut) << size;
      EXPECT_THAT(cut.error().message, HasSubstr("the gzip data is truncated")) << size;
    }
  }
}

}  // namespace
}  // namespace platoon::test
